package responses

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// dialect spells a lowered request in the Responses API.
type dialect struct{}

func (dialect) Media(part rawjson.Value) (rawjson.Value, error) {
	kept := lower.Pick(part, "type", "image_url", "file_id", "file_url", "file_data", "filename", "input_audio")
	return append(kept, lower.ImageDetail(part)).Raw(), nil
}

func (dialect) Head(s *lower.Settings) (lower.Head, error) {
	fields := s.Fields
	if len(s.Tools) > 0 || s.Search != nil {
		tools := s.SpellTools(func(f lower.Function, _ bool) rawjson.Value { return function(f.Members()...) })
		if s.Search != nil {
			tools = rawjson.Array(append(slices.Collect(tools.Elements()), s.Search)...)
		}
		choice := s.ToolChoice
		if s.ChosenTool != nil {
			choice = function(rawjson.Field("name", s.ChosenTool))
		}
		fields = append(fields, rawjson.Field("tools", tools),
			rawjson.Field("tool_choice", choice), rawjson.Field("parallel_tool_calls", s.ParallelCalls))
	}
	fields = append(fields, rawjson.Field("store", rawjson.Value("false")), rawjson.Field("instructions", s.System))
	return lower.Head{Fields: fields, ListName: "input"}, nil
}

func function(members ...rawjson.Member) rawjson.Value {
	return append(rawjson.Object{rawjson.Text("type", "function")}, members...).Raw()
}

func (dialect) Spell(list *rawjson.Body, messages []lower.Message, rewriter *adapt.Rewriter) {
	for _, m := range messages {
		switch m.Author {
		case lower.User:
			list.Entry(`{"type":"message","role":"user","content":`)
			m.Parts.WriteList(list, "input_text")
			list.Syntax("}")
		case lower.Model:
			spellStep(list, withLeadingReasoning(m, rewriter))
		case lower.Tool:
			list.Entry(`{"type":"function_call_output"`)
			list.Member(`,"call_id":`, m.CallID)
			list.Syntax(`,"output":`)
			m.Parts.WriteString(list, lower.Newline)
			list.Syntax("}")
		}
	}
}

// withLeadingReasoning applies reasoning_on_steps. Here the reasoning must be the step's first item.
func withLeadingReasoning(step lower.Message, rewriter *adapt.Rewriter) lower.Message {
	first := slices.IndexFunc(step.Texts, func(text *lower.Text) bool { return text.Parts.HasText() })
	if len(step.Calls) > 0 && (first < 0 || !step.Texts[first].IsReasoning) && rewriter.Use(adapt.ReasoningOnSteps) {
		filler := &lower.Text{IsReasoning: true, Parts: lower.Parts{{Text: []byte(lower.NoReasoning)}}}
		step.Texts = append([]*lower.Text{filler}, step.Texts...)
	}
	return step
}

// spellStep writes the calls last, because nothing may come between a call and its output.
func spellStep(list *rawjson.Body, step lower.Message) {
	for _, text := range step.Texts {
		switch {
		case !text.Parts.HasText():
			continue
		case text.IsReasoning:
			list.Entry(`{"type":"reasoning","summary":[],"content":[{"type":"reasoning_text","text":`)
			text.Parts.WriteString(list, lower.Paragraph)
			list.Syntax("}]")
			list.Member(`,"encrypted_content":`, text.Encrypted)
		default:
			list.Entry(`{"type":"message","role":"assistant","status":"completed","content":[{"type":"output_text","annotations":[],"text":`)
			text.Parts.WriteString(list, "")
			list.Syntax("}]")
		}
		list.Member(`,"id":`, text.UpstreamID)
		list.Syntax("}")
	}
	for _, call := range step.Calls {
		list.Entry(`{"type":"function_call"`)
		list.Member(`,"call_id":`, call.ID)
		list.Member(`,"name":`, call.Name)
		list.Member(`,"arguments":`, call.Arguments)
		list.Member(`,"id":`, call.UpstreamID)
		list.Syntax("}")
	}
}
