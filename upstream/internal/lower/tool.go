package lower

import (
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/contract"
)

// A toolKey is a tool as the client knows it.
type toolKey struct {
	callType        string // the type of the item that calls it
	namespace, name string
}

var searchKey = toolKey{callType: wire.ToolSearchCall, name: "tool_search"}

// A tool is any tool that the client runs, as a function. Its parameters are as the
// client wrote them, until an [offer] lowers those of all its tools together.
type tool struct {
	key                             toolKey
	description, parameters, strict rawjson.Value
}

// inputParameter is the one parameter of the function that stands for a custom tool.
const inputParameter = "input"

var (
	customParameters = rawjson.Value(`{"type":"object","properties":{"input":{"type":"string",` +
		`"description":"The tool's whole input, as plain text."}},"required":["input"],"additionalProperties":false}`)
	noParameters = rawjson.Value(`{"type":"object","properties":{}}`)
)

// maxNamespace bounds a namespace's name, which is read again for each of its tools. Real ones have a few dozen bytes.
const maxNamespace = 1 << 10

// flattenTools reads a list of tools. It tells drop of those that only a vendor can run, by the contract's names.
func flattenTools(list rawjson.Value, drop func(name string)) []tool {
	var tools []tool
	for raw := range list.Elements() {
		if raw.Get("type").Str() != "namespace" {
			tools = appendTool(tools, "", raw, drop)
			continue
		}
		first, namespace := len(tools), raw.Get("name").Str()
		if len(namespace) > maxNamespace {
			drop(contract.Tool + "namespace")
			continue
		}
		for inner := range raw.Get("tools").Elements() {
			tools = appendTool(tools, namespace, inner, drop)
		}
		// What the namespace says of all its tools is said once, by the first.
		if about := raw.Get("description"); len(tools) > first && !about.Blank() {
			tools[first].description = rawjson.Quote(namespace + " tools: " + about.Str() + "\n\n" + tools[first].description.Str())
		}
	}
	return tools
}

func appendTool(tools []tool, namespace string, raw rawjson.Value, drop func(name string)) []tool {
	o := raw.Object()
	if !isCalledDirectly(o, drop) {
		return tools
	}
	t := tool{key: toolKey{wire.FunctionCall, namespace, o.Get("name").Str()}, description: o.Get("description").Or(nil)}
	switch toolType := o.Get("type").Str(); {
	case toolType == "function" && t.key.name != "":
		t.parameters, t.strict = o.Get("parameters"), o.Get("strict").Or(nil)
	case toolType == "custom" && t.key.name != "":
		t.key.callType, t.parameters = wire.CustomCall, customParameters
		t.description = rawjson.Quote(describeCustom(t.description.Str(), o.Get("format")))
	case builtinNamed(toolType) != nil && runsOnClient(raw):
		t = builtinNamed(toolType).asFunction(raw)
	case toolType == "tool_search" && o.Get("execution").Str() == "client":
		t.key, t.parameters = searchKey, o.Get("parameters")
	default:
		drop(contract.Tool + toolType)
		return tools
	}
	return append(tools, t)
}

func describeCustom(description string, format rawjson.Value) string {
	description += "\n\nCall this as a function, with its whole input as the string parameter \"" + inputParameter + "\"."
	if grammar := format.Get("definition").Str(); grammar != "" {
		description += " That text must follow this " + format.Get("syntax").Str() + " grammar:\n" + grammar
	}
	return strings.TrimSpace(description)
}

func describeFound(tools []tool) string {
	if len(tools) == 0 {
		return "No tools were found."
	}
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.key.flatName()
	}
	return "These tools can now be called: " + strings.Join(names, ", ")
}
