package wire

import "github.com/statefuld/statefuld/internal/rawjson"

// An MCP tool carries the credentials for its server. They go to the upstream with
// the request that brought them, and are never stored or shown.

// WithoutCredentials returns an object that lists tools, such as an item or a
// tool_choice, without those tools' credentials. It copies nothing if there are none.
func WithoutCredentials(holder rawjson.Value) rawjson.Value {
	return rewriteToolsOf(holder, publicTool)
}

// publicTool returns a tool, or a namespace of tools, without credentials.
func publicTool(tool rawjson.Value) rawjson.Value {
	if tool.Get("type").Str() == "namespace" {
		return rewriteToolsOf(tool, dropCredentials)
	}
	return dropCredentials(tool)
}

func dropCredentials(tool rawjson.Value) rawjson.Value {
	if tool.Get("type").Str() != "mcp" || tool.Get("authorization") == nil && tool.Get("headers") == nil {
		return tool
	}
	return tool.Object().Without("authorization", "headers").Raw()
}

func rewriteToolsOf(holder rawjson.Value, rewrite func(rawjson.Value) rawjson.Value) rawjson.Value {
	tools, changed := rewriteTools(holder.Get("tools"), rewrite)
	if !changed {
		return holder
	}
	return holder.Object().With(rawjson.Field("tools", tools)).Raw()
}

// rewriteTools applies to each tool a rewrite that only adds or only removes, so
// that a change shows in the length. Tools are most of a request, so a list in
// which nothing changes is not copied.
func rewriteTools(list rawjson.Value, rewrite func(rawjson.Value) rawjson.Value) (_ rawjson.Value, changed bool) {
	var tools []rawjson.Value
	for tool := range list.Elements() {
		rewritten := rewrite(tool)
		changed = changed || len(rewritten) != len(tool)
		tools = append(tools, rewritten)
	}
	if !changed {
		return list, false
	}
	return rawjson.Array(tools...), true
}
