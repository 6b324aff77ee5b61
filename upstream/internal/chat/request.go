package chat

import (
	"cmp"
	"fmt"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/lower"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

// dialect spells a lowered request in the Chat Completions API.
type dialect struct {
	profile profile.Profile
	dropped []string // the fields that the operator wants left out
}

func (dialect) Media(part rawjson.Value) (rawjson.Value, error) {
	var chatType string
	var value rawjson.Object
	partType, url := part.Get("type").Str(), part.Get("image_url")
	switch {
	case partType == "input_image" && !url.Blank():
		chatType, value = "image_url", rawjson.Object{rawjson.Field("url", url.Get("url").Or(url)), lower.ImageDetail(part)}
	case partType == "input_file" && part.Get("file_url").Blank():
		chatType, value = "file", lower.Pick(part, "file_id", "file_data", "filename")
	case partType == "input_audio" && part.Get(partType).Kind() == '{':
		chatType, value = partType, part.Get(partType).Object()
	default:
		return nil, fmt.Errorf("has an %s by reference, which Chat Completions cannot take; send its data", partType)
	}
	return rawjson.Object{rawjson.Text("type", chatType), rawjson.Field(chatType, value.Raw())}.Raw(), nil
}

func (d dialect) Head(s *lower.Settings) (lower.Head, error) {
	head := lower.Head{ListName: "messages"}
	for _, field := range s.Fields {
		head.Fields = append(head.Fields, d.translateField(field)...)
	}
	if s.Logprobs || s.Fields.Get("top_logprobs").Count() > 0 {
		head.Fields = append(head.Fields, rawjson.Field("logprobs", rawjson.Value("true")))
	} else {
		head.Fields = head.Fields.Without("top_logprobs") // Servers refuse even a zero without the other field.
	}
	head.Fields = append(head.Fields, toolFields(s)...)
	head.Fields = append(head.Fields, rawjson.Field("stream_options", rawjson.Value(`{"include_usage":true}`)))
	if s.System != nil {
		head.FirstEntry = rawjson.Object{rawjson.Text("role", "system"), rawjson.Field("content", s.System)}.Raw()
	}
	return head, nil
}

// translateField gives a field of the Responses API its name and shape in Chat Completions.
func (d dialect) translateField(field rawjson.Member) rawjson.Object {
	switch field.Name {
	case "max_output_tokens":
		return rawjson.Object{rawjson.Field(cmp.Or(d.profile.TokenLimit, "max_tokens"), field.Value)}
	case "reasoning":
		return rawjson.Object{rawjson.Field("reasoning_effort", field.Value.Get("effort"))}
	case "text":
		return rawjson.Object{
			rawjson.Field("response_format", responseFormat(field.Value.Get("format"))), rawjson.Field("verbosity", field.Value.Get("verbosity")),
		}
	}
	return rawjson.Object{field}
}

func responseFormat(format rawjson.Value) rawjson.Value {
	switch format.Get("type").Str() {
	case "text":
		return nil
	case "json_schema":
		return rawjson.Object{rawjson.Text("type", "json_schema"), rawjson.Field("json_schema", format.Object().Without("type").Raw())}.Raw()
	}
	return format
}

func toolFields(s *lower.Settings) rawjson.Object {
	if len(s.Tools) == 0 {
		return nil
	}
	tools := s.SpellTools(func(f lower.Function, _ bool) rawjson.Value {
		if f.Strict.Kind() != 't' {
			f.Strict = nil // False is the default here, and some servers refuse the word.
		}
		return function(f.Members())
	})
	choice := s.ToolChoice
	if s.ChosenTool != nil {
		choice = function(rawjson.Object{rawjson.Field("name", s.ChosenTool)})
	}
	return rawjson.Object{
		rawjson.Field("tools", tools), rawjson.Field("tool_choice", choice), rawjson.Field("parallel_tool_calls", s.ParallelCalls),
	}
}

func function(members rawjson.Object) rawjson.Value {
	return rawjson.Object{rawjson.Text("type", "function"), rawjson.Field("function", members.Raw())}.Raw()
}
