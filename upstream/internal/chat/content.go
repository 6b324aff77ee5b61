package chat

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// readDelta reads the output in one chunk, in the order in which a model writes it.
func (t *translator) readDelta(piece rawjson.Value) {
	var thought, details, content, refusal, toolCalls rawjson.Value
	for name, value := range piece.Members() {
		switch string(name) {
		case seal.ReasoningContentField, seal.ReasoningField:
			if value.Kind() == '"' && thought.Blank() {
				thought = value
				t.vendor.noteReasoningField(string(name), value.Blank())
			}
		case "reasoning_details":
			details = value
			t.vendor.details.addFragments(value)
			t.step.Hold(len(value))
		case "extra_content":
			t.vendor.pending.Extra = bytes.Clone(value.Or(t.vendor.pending.Extra))
		case "content":
			content = value
		case "annotations":
			t.readCitations(value)
		case "refusal":
			refusal = value
		case "tool_calls":
			toolCalls = value
		case "function_call": // the API's older form
			toolCalls = toolCalls.Or(rawjson.Array(rawjson.Object{rawjson.Field("function", value)}.Raw()))
		case "error":
			if failure.InField(value) {
				t.step.Fail(endpoint.InStream(value))
				return
			}
		}
	}
	if thought.Blank() && t.vendor.reasoningField == "" {
		thought = detailsText(details)
	}
	t.step.Think(t.thoughts.Next(thought))
	t.readContent(content)
	t.step.Refuse(rawjson.ValidUTF8(refusal.Text()))
	if !toolCalls.Blank() || !thought.Blank() {
		t.takeLogprobs() // These tokens spell a call or a thought, and only output text has logprobs.
	}
	for fragment := range toolCalls.Elements() {
		t.readCall(fragment)
	}
}

// readContent takes a string, or the list of parts that Mistral sends.
func (t *translator) readContent(content rawjson.Value) {
	for part := range content.Elements() {
		t.readThinkingPart(part)
		t.readText(part.Get("text"))
	}
	t.readText(content)
}

func (t *translator) readText(text rawjson.Value) {
	if text.Kind() != '"' {
		return
	}
	if content := t.content.Next(text); len(content) > 0 {
		t.step.Say(content, t.takeLogprobs())
	}
}
