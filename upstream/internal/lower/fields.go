package lower

import (
	"bytes"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// plainFields are sent as they are. This is an allow-list, because Codex often
// adds fields, and strict servers refuse those that they do not know.
var plainFields = []string{"model", "temperature", "top_p", "user", "max_output_tokens"}

// plainMembers names the one member that is kept of each object of settings.
var plainMembers = map[string]string{"reasoning": "effort", "text": "format"}

// readFields lowers all of a request but its context and its system text. It
// also returns what the operator wants passed on untouched, by path.
func (d *draft) readFields(fields rawjson.Object) (s *Settings, passed rawjson.Object, err error) {
	s = &Settings{MaxOutput: d.defaultLimit(), Listed: d.request.Listed, TurnStart: turnStart(d.pieces), Adapt: d.request.Adapt, Rewriter: d.rewriter}
	for _, m := range fields {
		switch {
		case m.Name == "instructions":
		case d.passes(m.Name):
			passed = append(passed, m)
		case m.Value.Null(), m.Name == "tools", m.Name == "tool_choice", m.Name == "parallel_tool_calls":
		case slices.Contains(plainFields, m.Name), slices.Contains(d.accepts.Fields, m.Name):
			s.Fields = append(s.Fields, m)
		case plainMembers[m.Name] != "":
			passed = append(passed, d.readSetting(s, m)...)
		default:
			if err := d.leaveOut(m); err != nil {
				return nil, nil, err
			}
		}
	}
	return s, passed, d.offerTools(s, fields)
}

func (d *draft) passes(path string) bool { return slices.Contains(d.opts.Pass, path) }

// readSetting keeps one member of an object of settings, and returns those that are passed on.
func (d *draft) readSetting(s *Settings, setting rawjson.Member) (passed rawjson.Object) {
	for _, m := range setting.Value.Object() {
		path := setting.Name + "." + m.Name
		switch {
		case m.Value.Null():
		case d.passes(path):
			passed = append(passed, rawjson.Field(path, m.Value))
		case m.Name == plainMembers[setting.Name]:
			s.Fields = append(s.Fields, rawjson.Field(setting.Name, rawjson.Object{m}.Raw()))
		default:
			d.drop("field %s", path)
		}
	}
	return passed
}

// leaveOut drops a field that the upstream does not take, unless the answer would be wrong without it.
func (d *draft) leaveOut(field rawjson.Member) error {
	switch {
	case !slices.Contains([]string{"truncation", "context_management", "prompt"}, field.Name):
		d.drop("field %s", field.Name)
	case !field.Value.Blank() && field.Value.Str() != "disabled":
		return wire.BadParam(field.Name, "cannot be sent to this upstream, and leaving it out would change the answer.").With(wire.HintPassField)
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
