// Package tools knows the tools that a client offers. Most models know only plain
// functions, so each tool is offered as one, and each call of that function is raised:
// turned back into a call of the tool that the client knows.
//
// [Flatten] reads a list of tools, among them OpenAI's own (builtin.go). A [Set] names
// them (set.go), rewrites their schemas for strict servers (schema.go), applies
// tool_choice (choice.go) and raises their calls (raise.go). history.go says the
// earlier calls and outputs of a context in the same terms.
package tools

import (
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A Key is a tool as the client knows it.
type Key struct {
	CallType        string // the type of the item that calls it
	Namespace, Name string
}

var searchKey = Key{CallType: wire.ToolSearchCall, Name: "tool_search"}

// A Tool is any tool that the client runs, as a function. Its parameters are as the
// client wrote them, until [Set.RewriteSchemas] replaces them.
type Tool struct {
	Key                             Key
	Description, Parameters, Strict rawjson.Value
	HasGrammar                      bool // it is a custom tool whose grammar is now only in its description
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

// An Omission is what no function can stand for: a tool that only a vendor can run,
// or an option that only a vendor acts on.
type Omission struct {
	Type   string         // of the tool that is left out
	Option rawjson.Member // set instead, if only an option is left out
}

// IsWholeTool reports whether a tool is left out, and not only an option.
func (o Omission) IsWholeTool() bool { return o.Option.Name == "" }

// HasHosted reports whether a list has a tool that only a vendor can run.
func HasHosted(list rawjson.Value) (has bool) {
	Flatten(list, func(o Omission) { has = has || o.IsWholeTool() })
	return has
}

// Flatten reads a list of tools, with those in its namespaces, and tells omit of what it leaves out.
func Flatten(list rawjson.Value, omit func(Omission)) []Tool {
	var tools []Tool
	for raw := range list.Elements() {
		if raw.Get("type").Str() != "namespace" {
			tools = appendTool(tools, "", raw, omit)
			continue
		}
		first, namespace := len(tools), raw.Get("name").Str()
		if len(namespace) > maxNamespace {
			omit(Omission{Type: "namespace"})
			continue
		}
		for inner := range raw.Get("tools").Elements() {
			tools = appendTool(tools, namespace, inner, omit)
		}
		// What the namespace says of all its tools is said once, by the first.
		if about := raw.Get("description"); len(tools) > first && !about.Blank() {
			tools[first].Description = rawjson.Quote(namespace + " tools: " + about.Str() + "\n\n" + tools[first].Description.Str())
		}
	}
	return tools
}

func appendTool(tools []Tool, namespace string, raw rawjson.Value, omit func(Omission)) []Tool {
	o := raw.Object()
	for _, name := range vendorOptions {
		if value := o.Get(name); value != nil {
			omit(Omission{Option: rawjson.Field(name, value)})
		}
	}
	if !isCalledDirectly(o) {
		return tools
	}
	t := Tool{Key: Key{wire.FunctionCall, namespace, o.Get("name").Str()}, Description: o.Get("description").Or(nil)}
	switch toolType := o.Get("type").Str(); {
	case toolType == "function" && t.Key.Name != "":
		t.Parameters, t.Strict = o.Get("parameters"), o.Get("strict").Or(nil)
	case toolType == "custom" && t.Key.Name != "":
		t.Key.CallType, t.Parameters = wire.CustomCall, customParameters
		t.Description = rawjson.Quote(describeCustom(t.Description.Str(), o.Get("format")))
		t.HasGrammar = !o.Get("format").Get("definition").Blank()
	case builtinNamed(toolType) != nil && runsOnClient(raw):
		t = builtinNamed(toolType).asFunction(raw)
	case toolType == "tool_search" && o.Get("execution").Str() == "client":
		t.Key, t.Parameters = searchKey, o.Get("parameters")
	default:
		omit(Omission{Type: toolType})
		return tools
	}
	return append(tools, t)
}

// vendorOptions are the members of a tool that only its vendor acts on.
var vendorOptions = []string{"async", "output_schema", "allowed_callers"}

// isCalledDirectly reports whether the model itself may call a tool.
func isCalledDirectly(declaration rawjson.Object) bool {
	callers := slices.Collect(declaration.Get("allowed_callers").Elements())
	return callers == nil || slices.ContainsFunc(callers, func(caller rawjson.Value) bool { return caller.Str() == "direct" })
}

func describeCustom(description string, format rawjson.Value) string {
	description += "\n\nCall this as a function, with its whole input as the string parameter \"" + inputParameter + "\"."
	if grammar := format.Get("definition").Str(); grammar != "" {
		description += " That text must follow this " + format.Get("syntax").Str() + " grammar:\n" + grammar
	}
	return strings.TrimSpace(description)
}
