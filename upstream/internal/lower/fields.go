package lower

import (
	"bytes"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/contract"
)

// handledApart are the fields that lowering takes to pieces.
var handledApart = []string{"instructions", "tools", "tool_choice", "parallel_tool_calls"}

// readFields lowers all of a request but its context and its system text. It
// also returns what the operator wants passed on untouched, by path.
func (e *encoding) readFields(fields rawjson.Object) (s *Settings, passed rawjson.Object, err error) {
	s = &Settings{
		encoding: e, Listed: e.request.Listed, TurnStart: turnStart(e.pieces),
		Adapt: e.request.Adapt, Rewriter: e.rewriter, Drop: e.drop,
	}
	for _, field := range fields {
		if field.Name != "instructions" && e.passes(field.Name) {
			passed = append(passed, field)
			continue
		}
		for setting := range contract.Settings(field) {
			if field.Name != setting.Name && e.passes(setting.Name) {
				passed = append(passed, setting)
			} else if err := e.readSetting(s, setting); err != nil {
				return nil, nil, err
			}
		}
	}
	return s, passed, e.offerTools(s, fields)
}

func (e *encoding) passes(path string) bool { return slices.Contains(e.opts.Pass, path) }

// readSetting does with one setting what the contract says. Only what that or the profile
// names is sent, because Codex often adds fields, and strict servers refuse unknown ones.
func (e *encoding) readSetting(s *Settings, setting rawjson.Member) error {
	fate := contract.FateOf(setting, e.accepts.Form)
	switch {
	case slices.Contains(handledApart, setting.Name):
	case fate == contract.Sent && setting.Name == contract.Logprobs:
		s.Logprobs = true
	case fate == contract.Sent, slices.Contains(e.accepts.Fields, setting.Name):
		s.Fields = s.Fields.WithPath(setting)
	case fate == contract.Dropped:
		e.drop(setting.Name)
	case fate == contract.Refused, fate == contract.Taken:
		return wire.BadParam(setting.Name, "cannot be sent to this upstream, and leaving it out would change the answer.").With(wire.HintPassField)
	}
	return nil
}

// systemText joins the instructions and the leading system text into one JSON
// string. It returns nil if there are neither.
func systemText(instructions rawjson.Value, system Parts) rawjson.Value {
	var texts [][]byte
	if text := instructions.Escaped(); len(text) > 0 {
		texts = append(texts, text)
	}
	for _, p := range system {
		texts = append(texts, p.Text)
	}
	if len(texts) == 0 {
		return nil
	}
	return slices.Concat([]byte(`"`), bytes.Join(texts, []byte(Paragraph)), []byte(`"`))
}
