package wire

import (
	"bytes"
	"net/url"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// An MCP tool carries the credentials for its server: its authorization, its headers,
// and the user, query and fragment of its URL. They go to the upstream with the
// request that brought them, and are never stored or shown. This file takes them out
// of tools, and [Secrets] takes them out of what an upstream says.

// maxToolNesting bounds the namespaces around a tool. The API allows only one.
const maxToolNesting = 8

// WithoutCredentials returns an object that lists tools, such as an item or a
// tool_choice, without those tools' credentials. It copies nothing if there are none.
func WithoutCredentials(holder rawjson.Value) rawjson.Value {
	return rewriteToolsOf(holder, publicTool)
}

// publicTool returns a tool, or a namespace of tools, without credentials.
func publicTool(tool rawjson.Value) rawjson.Value {
	return rewriteMCP(tool, dropCredentials, maxToolNesting)
}

// rewriteMCP rewrites an MCP tool, or those in a namespace. A namespace that lies
// too deep to be searched loses its tools.
func rewriteMCP(tool rawjson.Value, rewrite func(rawjson.Value) rawjson.Value, nesting int) rawjson.Value {
	switch string(tool.Get("type").Text()) {
	case "mcp":
		return rewrite(tool)
	case "namespace":
		if nesting == 0 {
			return tool.Object().Without("tools").Raw()
		}
		return rewriteToolsOf(tool, func(inner rawjson.Value) rawjson.Value { return rewriteMCP(inner, rewrite, nesting-1) })
	}
	return tool
}

func dropCredentials(tool rawjson.Value) rawjson.Value {
	if tool.Get("authorization") != nil || tool.Get("headers") != nil {
		tool = tool.Object().Without("authorization", "headers").Raw()
	}
	address := tool.Get("server_url").Str()
	if public, _ := splitURL(address); public != address {
		tool = tool.Object().With(rawjson.Text("server_url", public)).Raw()
	}
	return tool
}

// splitURL returns the part of a server's address that may be shown, and a URL that
// holds the rest. That is nil if the address has no place for credentials.
func splitURL(address string) (public string, private *url.URL) {
	if !strings.ContainsAny(address, "@?#") {
		return address, nil
	}
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Host == "" {
		// Nothing says where the credentials of a broken address end, so any part may be one.
		parts := strings.FieldsFunc(address, func(r rune) bool { return strings.ContainsRune(":/@?#", r) })
		return "", &url.URL{RawQuery: strings.Join(parts, "&")}
	}
	if u.User == nil && u.RawQuery == "" && u.Fragment == "" {
		return address, nil
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String(), u
}

func rewriteToolsOf(holder rawjson.Value, rewrite func(rawjson.Value) rawjson.Value) rawjson.Value {
	tools, changed := rewriteEach(holder.Get("tools"), rewrite)
	if !changed {
		return holder
	}
	return holder.Object().With(rawjson.Field("tools", tools)).Raw()
}

// rewriteEach rewrites each element of a list. Tools are most of a request, so a list
// in which nothing changes is not copied.
func rewriteEach(list rawjson.Value, rewrite func(rawjson.Value) rawjson.Value) (_ rawjson.Value, changed bool) {
	var elements []rawjson.Value
	for element := range list.Elements() {
		rewritten := rewrite(element)
		changed = changed || !bytes.Equal(rewritten, element)
		elements = append(elements, rewritten)
	}
	if !changed {
		return list, false
	}
	return rawjson.Array(elements...), true
}
