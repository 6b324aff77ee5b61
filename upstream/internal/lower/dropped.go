package lower

import (
	"cmp"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/upstream/internal/contract"
)

// drop notes something of an item that the upstream will not get.
func (p *piece) drop(name string) { p.dropped = p.dropped.With(name) }

// drop notes something of a request that the upstream will not get.
func (e *encoding) drop(name string) { e.dropped = e.dropped.With(name) }

// clientNames gives the client's name for the fields that lowering sends under another.
var clientNames = map[string]string{
	"reasoning_effort": "reasoning.effort", "response_format": "text.format", "verbosity": "text.verbosity",
	"max_tokens": "max_output_tokens", "max_completion_tokens": "max_output_tokens", "logprobs": contract.Logprobs,
}

// noteRemovedFields names the client's settings that the operator or an adaptation has taken out.
func (e *encoding) noteRemovedFields() {
	removed := slices.Clip(e.opts.Drop)
	for _, step := range e.request.Adapt {
		if step.Field != "" {
			removed = append(removed, step.Field)
		}
	}
	for _, path := range removed {
		if !e.native {
			path = cmp.Or(clientNames[path], path)
		}
		e.noteRemoved(path)
	}
}

func (e *encoding) noteRemoved(path string) {
	for _, field := range e.request.Fields {
		for setting := range contract.Settings(field) {
			if (field.Name == path || setting.Name == path) && contract.Matters(setting) {
				e.drop(setting.Name)
			}
		}
	}
}

// withoutUnsendable takes out of a native request what no upstream can act on behind statefuld.
func (e *encoding) withoutUnsendable(fields rawjson.Object) rawjson.Object {
	for _, field := range fields {
		for setting := range contract.Settings(field) {
			if contract.FateOf(setting, contract.Native) == contract.Dropped && !e.passes(field.Name) && !e.passes(setting.Name) {
				e.drop(setting.Name)
				fields = fields.WithoutPaths(setting.Name)
			}
		}
	}
	return fields
}

// readTools returns the tools of a list as functions, and tells drop of what is lost, by the contract's names.
func readTools(list rawjson.Value, drop func(name string)) []tools.Tool {
	return tools.Flatten(list, func(o tools.Omission) {
		option := rawjson.Field(contract.ToolMember+o.Option.Name, o.Option.Value)
		if o.IsWholeTool() {
			drop(contract.Tool + o.Type)
		} else if contract.Matters(option) {
			drop(option.Name)
		}
	})
}
