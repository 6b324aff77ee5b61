package tools

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A Choice is what tool_choice makes of a set.
type Choice struct {
	Offered []Tool
	Mode    rawjson.Value // "auto", "none" or "required"; nil if none was given
	Only    rawjson.Value // the name of the one tool that must be called, or nil
}

// Choose applies a request's tool_choice, which may be nil. An error is for the client.
func (s *Set) Choose(toolChoice rawjson.Value) (Choice, error) {
	c := Choice{Offered: s.all}
	switch {
	case toolChoice.Get("type").Str() == "allowed_tools":
		c.Offered, c.Mode = indexTools(s.all).allowed(toolChoice.Get("tools")), toolChoice.Get("mode").Or(nil)
	case toolChoice.Kind() == '{':
		chosen := indexTools(s.all).matching(selectorOf(toolChoice))
		if len(chosen) == 0 {
			return Choice{}, wire.BadParam("tool_choice", "names no tool that this upstream can be offered.")
		}
		c.Only = s.NameOf(chosen[0].Key)
	default:
		c.Mode = toolChoice
	}
	if len(c.Offered) == 0 && c.Mode.Str() == "required" {
		return Choice{}, wire.BadParam("tool_choice", "requires a tool, and there is none that this upstream can be offered.")
	}
	return c, nil
}

// A selector is an entry of tool_choice, which names one tool or several.
type selector struct{ kind, namespace, name string }

func selectorOf(entry rawjson.Value) selector {
	return selector{kind: entry.Get("type").Str(), namespace: entry.Get("namespace").Str(), name: entry.Get("name").Str()}
}

// A toolIndex finds the tools that a selector names, without a search through all of them.
type toolIndex struct {
	exact       map[Key][]Tool
	byName      map[Key][]Tool // The keys have no namespace.
	byNamespace map[string][]Tool
}

func indexTools(tools []Tool) toolIndex {
	index := toolIndex{exact: map[Key][]Tool{}, byName: map[Key][]Tool{}, byNamespace: map[string][]Tool{}}
	for i, t := range tools {
		bare := Key{CallType: t.Key.CallType, Name: t.Key.Name}
		index.exact[t.Key] = tools[i : i+1]
		index.byName[bare] = append(index.byName[bare], t)
		index.byNamespace[t.Key.Namespace] = append(index.byNamespace[t.Key.Namespace], t)
	}
	return index
}

var callTypes = map[string]string{"function": wire.FunctionCall, "custom": wire.CustomCall}

// matching returns the tools that a selector names. A name with no namespace
// stands for that name in any namespace, unless a tool has it exactly.
func (index toolIndex) matching(s selector) []Tool {
	switch s.kind {
	case "namespace":
		return index.byNamespace[s.name]
	case "tool_search":
		return index.exact[searchKey]
	}
	if b := builtinNamed(s.kind); b != nil {
		return index.exact[b.key()]
	}
	key := Key{callTypes[s.kind], s.namespace, s.name}
	if exact := index.exact[key]; exact != nil {
		return exact
	}
	return index.byName[key]
}

// allowed returns the tools that the entries of allowed_tools name, each once.
func (index toolIndex) allowed(entries rawjson.Value) []Tool {
	var tools []Tool
	selected, offered := map[selector]bool{}, map[Key]bool{}
	for entry := range entries.Elements() {
		s := selectorOf(entry)
		if s.kind == "namespace" {
			s.namespace = "" // It selects nothing here, and must not make a repeat look new.
		}
		if selected[s] {
			continue
		}
		selected[s] = true
		for _, t := range index.matching(s) {
			if !offered[t.Key] {
				offered[t.Key] = true
				tools = append(tools, t)
			}
		}
	}
	return tools
}
