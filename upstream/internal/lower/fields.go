package lower

import (
	"cmp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A request is one lowered request in the making.
type request struct {
	*Lowerer
	thread
	fields       rawjson.Object // for the upstream
	instructions rawjson.Value
	tools        *Toolset
	body         Body
}

// What plain sends as it is. It is an allow-list, because Codex adds fields often.
var (
	plainFields = []string{"model", "temperature", "top_p", "user"}
	chatFields  = []string{"presence_penalty", "frequency_penalty"}
)

// readFields lowers all of the request but its context.
func (r *request) readFields(fields rawjson.Object) error {
	var passed rawjson.Object
	for _, m := range fields {
		switch {
		case r.passes(m.Name):
			passed = append(passed, m)
		case m.Value.Null():
		case slices.Contains(plainFields, m.Name),
			r.Chat && (slices.Contains(chatFields, m.Name) || slices.Contains(r.Profile.ChatFields, m.Name)):
			r.fields = append(r.fields, m)
		default:
			if err := r.translate(m); err != nil {
				return err
			}
		}
	}
	if err := r.offerTools(fields); err != nil {
		return err
	}
	last := rawjson.Field("store", rawjson.Value("false"))
	if r.Chat {
		last = rawjson.Field("stream_options", rawjson.Value(`{"include_usage":true}`))
	}
	r.fields = without(r.fields.With(last).With(passed...), r.Drop).With(rawjson.Field("stream", rawjson.Value("true")))
	return nil
}

func (r *request) translate(m rawjson.Member) error {
	switch m.Name {
	case "tools", "tool_choice", "parallel_tool_calls":
	case "instructions":
		r.instructions = m.Value
	case "max_output_tokens":
		if r.Chat {
			m.Name = cmp.Or(r.Profile.TokenLimit, "max_tokens")
		}
		r.fields = append(r.fields, m)
	case "reasoning":
		r.translateSetting(m, "effort", func(effort rawjson.Value) rawjson.Member { return rawjson.Field("reasoning_effort", effort) })
	case "text":
		r.translateSetting(m, "format", chatFormat)
	case "truncation", "context_management", "prompt":
		if !m.Value.Blank() && m.Value.Str() != "disabled" {
			return wire.BadParam(m.Name, "cannot be sent to this upstream, and leaving it out would change the answer. "+
				"To send it all the same, start statefuld with --pass-field %s.", m.Name)
		}
	default:
		r.drop("field %s", m.Name)
	}
	return nil
}

// translateSetting keeps one member of an object of settings, and those that are passed.
func (r *request) translateSetting(setting rawjson.Member, keep string, forChat func(rawjson.Value) rawjson.Member) {
	var kept rawjson.Object
	for _, m := range setting.Value.Object() {
		switch path := setting.Name + "." + m.Name; {
		case m.Value.Null():
		case m.Name == keep && r.Chat && !r.passes(path):
			r.fields = append(r.fields, forChat(m.Value))
		case m.Name == keep || r.passes(path):
			kept = append(kept, m)
		default:
			r.drop("field %s", path)
		}
	}
	if len(kept) > 0 {
		r.fields = append(r.fields, rawjson.Field(setting.Name, kept.Raw()))
	}
}

func chatFormat(format rawjson.Value) rawjson.Member {
	switch format.Get("type").Str() {
	case "text":
		format = nil
	case "json_schema":
		format = rawjson.Object{rawjson.Text("type", "json_schema"), rawjson.Field("json_schema", format.Object().Without("type").Raw())}.Raw()
	}
	return rawjson.Field("response_format", format)
}

// without removes fields, each given by its name or as "object.member".
func without(fields rawjson.Object, paths []string) rawjson.Object {
	for _, path := range paths {
		name, member, nested := strings.Cut(path, ".")
		if object := fields.Get(name); !nested {
			fields = fields.Without(name)
		} else if object.Get(member) != nil {
			fields = fields.With(rawjson.Field(name, object.Object().Without(member).Raw()))
		}
	}
	return fields
}

// offerTools adds the request's tools and those in its context. Strict servers
// refuse an empty list, and tool options without one.
func (r *request) offerTools(fields rawjson.Object) error {
	r.tools = newToolset(r.readTools(fields.Get("tools")), r.pieces)
	offered, choice, err := r.choose(fields.Get("tool_choice").Or(nil))
	if err != nil || len(offered) == 0 {
		return err
	}
	list := make([]rawjson.Value, len(offered))
	for i, t := range offered {
		list[i] = r.function(t.definition(r.tools.nameOf(t.key), r.Chat))
	}
	r.fields = append(r.fields, rawjson.Field("tools", rawjson.Array(list...)), rawjson.Field("tool_choice", choice),
		rawjson.Field("parallel_tool_calls", fields.Get("parallel_tool_calls").Or(nil)))
	return nil
}

// function wraps the members of a function, or of a choice of one, as the API wants.
func (r *request) function(members rawjson.Object) rawjson.Value {
	if r.Chat {
		members = rawjson.Object{rawjson.Field("function", members.Raw())}
	}
	return append(rawjson.Object{rawjson.Text("type", "function")}, members...).Raw()
}

// choose lowers tool_choice, and returns the tools that it leaves on offer.
func (r *request) choose(choice rawjson.Value) (offered []tool, lowered rawjson.Value, err error) {
	offered, lowered = r.tools.all, choice
	switch {
	case choice.Get("type").Str() == "allowed_tools":
		offered, lowered = nil, choice.Get("mode").Or(nil)
		for allowed := range choice.Get("tools").Elements() {
			offered = append(offered, r.tools.matching(allowed)...)
		}
	case choice.Kind() == '{':
		chosen := r.tools.matching(choice)
		if len(chosen) == 0 {
			return nil, nil, wire.BadParam("tool_choice", "names no tool that this upstream can be offered.")
		}
		lowered = r.function(rawjson.Object{rawjson.Field("name", r.tools.nameOf(chosen[0].key))})
	}
	if len(offered) == 0 && lowered.Str() == "required" {
		return nil, nil, wire.BadParam("tool_choice", "requires a tool, and there is none that this upstream can be offered.")
	}
	return offered, lowered, nil
}
