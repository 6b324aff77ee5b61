package lower

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// offerTools adds to the settings the request's tools and those in its context,
// as far as tool_choice leaves them on offer.
func (d *draft) offerTools(s *Settings, fields rawjson.Object) error {
	d.tools = newToolset(d.readTools(fields.Get("tools")), d.pieces)
	if d.request.NoTools {
		return nil
	}
	offered, choice := d.tools.all, fields.Get("tool_choice").Or(nil)
	switch {
	case choice.Get("type").Str() == "allowed_tools":
		offered, s.ToolChoice = nil, choice.Get("mode").Or(nil)
		for allowed := range choice.Get("tools").Elements() {
			offered = append(offered, d.tools.matching(allowed)...)
		}
	case choice.Kind() == '{':
		chosen := d.tools.matching(choice)
		if len(chosen) == 0 {
			return wire.BadParam("tool_choice", "names no tool that this upstream can be offered.")
		}
		s.ChosenTool = d.tools.nameOf(chosen[0].key)
	default:
		s.ToolChoice = choice
	}
	if len(offered) == 0 && s.ToolChoice.Str() == "required" {
		return wire.BadParam("tool_choice", "requires a tool, and there is none that this upstream can be offered.")
	}
	s.ParallelCalls, s.Tools = fields.Get("parallel_tool_calls").Or(nil), make([]Function, len(offered))
	for i, t := range offered {
		s.Tools[i] = Function{Name: d.tools.nameOf(t.key), Description: t.description, Parameters: t.parameters, Strict: t.strict}
	}
	return nil
}

// HasHostedTool reports whether a list of tools has one that lowering would drop.
func HasHostedTool(list rawjson.Value) (has bool) {
	probe := &Lowerer{opts: Options{Dropped: func(string) { has = true }}}
	probe.readTools(list)
	return has
}
