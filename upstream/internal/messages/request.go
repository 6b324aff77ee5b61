package messages

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

// defaultMaxTokens is the limit where nobody names one. The API needs one, and
// thinking counts against it, so a small one can leave no room for the answer.
const defaultMaxTokens = 32_000

// A request may have four cache markers. They go on the last tool, on the system
// text, and on the two messages that have [lower.Message.EndsRequest].
const markerField, markerValue = "cache_control", `{"type":"ephemeral"}`

// dialect spells a lowered request in the Messages API.
type dialect struct {
	lacks      []profile.Feature
	hasMarkers bool // the operator has not turned cache markers off
}

func (d dialect) has(feature profile.Feature) bool { return !slices.Contains(d.lacks, feature) }

// marks reports whether a request gets cache markers.
func (d dialect) marks(rewriter *adapt.Rewriter) bool {
	return d.hasMarkers && !rewriter.Drops(markerField)
}

func (d dialect) Head(s *lower.Settings) (lower.Head, error) {
	format, err := outputFormat(s)
	if err != nil {
		return lower.Head{}, err
	}
	if s.ToolChoice.Str() == "none" && !d.has(profile.NoneAsChoice) {
		s.Tools = nil
	}
	if s.Fields.Get("reasoning").Get("effort").Str() == "none" && !d.has(profile.NoneAsEffort) {
		s.Drop("reasoning.effort")
	}
	choice, err := d.toolChoice(s)
	if err != nil {
		return lower.Head{}, err
	}
	var marker rawjson.Member
	if d.marks(s.Rewriter) {
		marker = rawjson.Field(markerField, rawjson.Value(markerValue))
	}
	limit := s.Limit(defaultMaxTokens)
	thought := chooseThinking(s, limit.Count())

	fields := rawjson.Object{rawjson.Field("model", s.Fields.Get("model")), rawjson.Field("max_tokens", limit)}
	fields = append(fields, sampling(s, thought)...)
	fields = append(fields,
		rawjson.Field("thinking", thought.spell(s)),
		rawjson.Field("output_config", objectOrNothing(optionalText("effort", thought.effort), rawjson.Field("format", format))),
		rawjson.Field("metadata", objectOrNothing(rawjson.Field("user_id", userID(s.Fields)))),
		rawjson.Field("tools", tools(s, marker)),
		rawjson.Field("tool_choice", choice),
		rawjson.Field("system", system(s.System, marker)),
	)
	return lower.Head{Fields: fields, ListName: "messages"}, nil
}

// sampling returns the fields that steer sampling. A model that thinks refuses them.
func sampling(s *lower.Settings, thought thinking) (fields rawjson.Object) {
	for _, name := range []string{"temperature", "top_p"} {
		switch value := s.Fields.Get(name); {
		case value == nil:
		case thought.isOn():
			s.Rewriter.Note(adapt.DropField)
			s.Drop(name)
		default:
			fields = append(fields, rawjson.Field(name, value))
		}
	}
	return fields
}

func outputFormat(s *lower.Settings) (rawjson.Value, error) {
	format := s.Fields.Get("text").Get("format")
	switch formatType := format.Get("type").Str(); {
	case format == nil, formatType == "text":
		return nil, nil
	case formatType == "json_object" && s.Rewriter.Use(adapt.JSONObject):
		return nil, nil // Only the prompt asks for JSON.
	case formatType != "json_schema":
		return nil, wire.BadParam("text.format", "has the type %.64q, which the Messages API does not have. Use json_schema.", formatType)
	}
	schema := format.Get("schema")
	if about := format.Get("description"); !about.Blank() && schema.Get("description") == nil {
		schema = schema.Object().With(rawjson.Field("description", about)).Raw()
	}
	return typed("json_schema", rawjson.Field("schema", schema)), nil
}

func system(text rawjson.Value, marker rawjson.Member) rawjson.Value {
	if !lower.IsVisible(text) {
		return nil
	}
	return rawjson.Array(typed("text", rawjson.Field("text", text), marker))
}

func tools(s *lower.Settings, marker rawjson.Member) rawjson.Value {
	return s.SpellTools(func(f lower.Function, isLast bool) rawjson.Value {
		tool := rawjson.Object{rawjson.Field("name", f.Name), rawjson.Field("description", f.Description), rawjson.Field("input_schema", f.Parameters)}
		if f.Strict.Kind() == 't' {
			tool = append(tool, rawjson.Field("strict", f.Strict))
		}
		if isLast {
			tool = append(tool, marker)
		}
		return tool.Raw()
	})
}

// choiceTypes gives each tool_choice of the Responses API its name here.
var choiceTypes = map[string]string{"": "auto", "auto": "auto", "none": "none", "required": "any"}

func (d dialect) toolChoice(s *lower.Settings) (rawjson.Value, error) {
	choiceType := choiceTypes[s.ToolChoice.Str()]
	if s.ChosenTool != nil {
		choiceType = "tool"
	}
	oneAtATime := s.ParallelCalls.Kind() == 'f' && choiceType != "none"
	switch {
	case len(s.Tools) == 0, choiceType == "auto" && !oneAtATime:
		return nil, nil
	case choiceType == "":
		return nil, wire.BadParam("tool_choice", "is %.64q, which the Messages API does not have.", s.ToolChoice.Str())
	case choiceType != "auto" && !d.has(profile.ToolChoice):
		return nil, wire.BadParam("tool_choice", "cannot be sent to this upstream, whose Messages API would ignore it.")
	case oneAtATime:
		return typed(choiceType, rawjson.Field("name", s.ChosenTool), rawjson.Field("disable_parallel_tool_use", rawjson.Value("true"))), nil
	}
	return typed(choiceType, rawjson.Field("name", s.ChosenTool)), nil
}

// typed returns an object that starts with its type.
func typed(typeName string, members ...rawjson.Member) rawjson.Value {
	return append(rawjson.Object{rawjson.Text("type", typeName)}, members...).Raw()
}

// objectOrNothing returns an object, or nil if all of its members are absent.
func objectOrNothing(members ...rawjson.Member) rawjson.Value {
	if !slices.ContainsFunc(members, func(m rawjson.Member) bool { return m.Value != nil }) {
		return nil
	}
	return rawjson.Object(members).Raw()
}

// optionalText returns a member that is absent if its text is empty.
func optionalText(name, text string) rawjson.Member {
	if text == "" {
		return rawjson.Member{}
	}
	return rawjson.Text(name, text)
}
