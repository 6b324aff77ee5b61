package lower

import (
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/contract"
)

// choose applies tool_choice, and returns the tools that it leaves on offer.
func (o *offer) choose() ([]tool, error) {
	offered := o.tools.all
	switch {
	case o.choice.Get("type").Str() == "allowed_tools":
		offered, o.mode = indexTools(offered).allowed(o.choice.Get("tools")), o.choice.Get("mode").Or(nil)
	case o.choice.Kind() == '{':
		chosen := indexTools(offered).matching(selectorOf(o.choice))
		if len(chosen) == 0 {
			return nil, wire.BadParam("tool_choice", "names no tool that this upstream can be offered.")
		}
		o.only = o.tools.nameOf(chosen[0].key)
	default:
		o.mode = o.choice
	}
	if len(offered) == 0 && o.mode.Str() == "required" {
		return nil, wire.BadParam("tool_choice", "requires a tool, and there is none that this upstream can be offered.")
	}
	return offered, nil
}

// A selector is an entry of tool_choice, which names one tool or several.
type selector struct{ kind, namespace, name string }

func selectorOf(entry rawjson.Value) selector {
	return selector{kind: entry.Get("type").Str(), namespace: entry.Get("namespace").Str(), name: entry.Get("name").Str()}
}

// A toolIndex finds the tools that a selector names, without a search through all of them.
type toolIndex struct {
	exact       map[toolKey][]tool
	byName      map[toolKey][]tool // The keys have no namespace.
	byNamespace map[string][]tool
}

func indexTools(tools []tool) toolIndex {
	index := toolIndex{exact: map[toolKey][]tool{}, byName: map[toolKey][]tool{}, byNamespace: map[string][]tool{}}
	for i, t := range tools {
		bare := toolKey{callType: t.key.callType, name: t.key.name}
		index.exact[t.key] = tools[i : i+1]
		index.byName[bare] = append(index.byName[bare], t)
		index.byNamespace[t.key.namespace] = append(index.byNamespace[t.key.namespace], t)
	}
	return index
}

var callTypes = map[string]string{"function": wire.FunctionCall, "custom": wire.CustomCall}

// matching returns the tools that a selector names. A name with no namespace
// stands for that name in any namespace, unless a tool has it exactly.
func (index toolIndex) matching(s selector) []tool {
	switch s.kind {
	case "namespace":
		return index.byNamespace[s.name]
	case "tool_search":
		return index.exact[searchKey]
	}
	if b := builtinNamed(s.kind); b != nil {
		return index.exact[b.key()]
	}
	key := toolKey{callTypes[s.kind], s.namespace, s.name}
	if exact := index.exact[key]; exact != nil {
		return exact
	}
	return index.byName[key]
}

// allowed returns the tools that the entries of allowed_tools name, each once.
func (index toolIndex) allowed(entries rawjson.Value) []tool {
	var tools []tool
	selected, offered := map[selector]bool{}, map[toolKey]bool{}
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
			if !offered[t.key] {
				offered[t.key] = true
				tools = append(tools, t)
			}
		}
	}
	return tools
}

// HasHostedTool reports whether a list of tools has one that lowering would drop.
func HasHostedTool(list rawjson.Value) (has bool) {
	flattenTools(list, func(name string) { has = has || strings.HasPrefix(name, contract.Tool) })
	return has
}
