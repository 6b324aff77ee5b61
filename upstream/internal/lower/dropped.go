package lower

import (
	"cmp"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/contract"
)

// drop notes something of an item that the upstream will not get.
func (p *piece) drop(name string) { p.dropped = p.dropped.With(name) }

// drop notes something of a request that the upstream will not get.
func (d *draft) drop(name string) { d.dropped = d.dropped.With(name) }

// clientNames gives the client's name for the fields that lowering sends under another.
var clientNames = map[string]string{
	"reasoning_effort": "reasoning.effort", "response_format": "text.format", "verbosity": "text.verbosity",
	"max_tokens": "max_output_tokens", "max_completion_tokens": "max_output_tokens", "logprobs": contract.Logprobs,
}

// noteRemovedFields names the client's settings that the operator or an adaptation has taken out.
func (d *draft) noteRemovedFields() {
	removed := slices.Clip(d.opts.Drop)
	for _, step := range d.request.Adapt {
		if step.Field != "" {
			removed = append(removed, step.Field)
		}
	}
	for _, path := range removed {
		if !d.native {
			path = cmp.Or(clientNames[path], path)
		}
		d.noteRemoved(path)
	}
}

func (d *draft) noteRemoved(path string) {
	for _, field := range d.request.Fields {
		for setting := range contract.Settings(field) {
			if (field.Name == path || setting.Name == path) && contract.Matters(setting) {
				d.drop(setting.Name)
			}
		}
	}
}

// withoutUnsendable takes out of a native request what no upstream can act on behind statefuld.
func (d *draft) withoutUnsendable(fields rawjson.Object) rawjson.Object {
	for _, field := range fields {
		for setting := range contract.Settings(field) {
			if contract.FateOf(setting, contract.Native) == contract.Dropped && !d.passes(field.Name) && !d.passes(setting.Name) {
				d.drop(setting.Name)
				fields = fields.WithoutPaths(setting.Name)
			}
		}
	}
	return fields
}

// toolOptions are the members of a tool that only a native upstream acts on.
var toolOptions = []string{"async", "output_schema", "allowed_callers"}

// isCalledDirectly reports whether the model itself may call a tool, and tells drop of the options that the tool loses.
func isCalledDirectly(tool rawjson.Object, drop func(name string)) bool {
	for _, name := range toolOptions {
		if value := tool.Get(name); value != nil && contract.Matters(rawjson.Field(contract.ToolMember+name, value)) {
			drop(contract.ToolMember + name)
		}
	}
	callers := slices.Collect(tool.Get("allowed_callers").Elements())
	return callers == nil || slices.ContainsFunc(callers, func(caller rawjson.Value) bool { return caller.Str() == "direct" })
}
