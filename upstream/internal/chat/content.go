package chat

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/upstream/internal/convert"
)

// readDelta reads the output in one chunk, in the order in which a model writes it.
func (t *Translator) readDelta(delta rawjson.Value) {
	var thought, details, content, refusal, toolCalls rawjson.Value
	for name, value := range delta.Members() {
		switch string(name) {
		case seal.ReasoningContentField, seal.ReasoningField:
			if value.Kind() == '"' && thought.Blank() {
				thought = value
				t.vendor.noteReasoningField(string(name), value.Blank())
			}
		case "reasoning_details":
			details = value
			t.vendor.details.addFragments(value)
			t.out.HeldBytes += int64(len(value))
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
				t.out.PassOnError(value)
				return
			}
		}
	}
	if thought.Blank() && t.vendor.reasoningField == "" {
		thought = detailsText(details)
	}
	t.writeFieldThought(t.thoughts.Next(thought))
	t.readContent(content)
	t.writeText(convert.RefusalText, refusal.Text())
	if !toolCalls.Blank() || t.out.OpenChannel() == convert.ReasoningText && !thought.Blank() {
		t.takeLogprobs() // These tokens spell a call or a thought, and only output text has logprobs.
	}
	for fragment := range toolCalls.Elements() {
		t.readCall(fragment)
	}
}

// readContent takes a string, or the list of parts that Mistral sends.
func (t *Translator) readContent(content rawjson.Value) {
	for part := range content.Elements() {
		for thought := range part.Get("thinking").Elements() {
			t.writeFieldThought(thought.Get("text").Text())
		}
		t.readText(part.Get("text"))
	}
	t.readText(content)
}

func (t *Translator) readText(text rawjson.Value) {
	if text.Kind() != '"' {
		return
	}
	content := t.content.Next(text)
	thought, answer := t.tags.Split(content)
	t.notes.afterThought = t.notes.afterThought || len(answer) < len(content) // A thought may be nothing but its tags.
	t.writeContent(thought, answer)
}

// writeFieldThought streams reasoning that came apart from the content.
func (t *Translator) writeFieldThought(thought []byte) {
	if len(thought) > 0 {
		t.tags.AfterReasoning()
		t.writeThought(thought, t.mirror.Field(thought))
	}
}

// writeContent streams content that has been split at its think tags.
func (t *Translator) writeContent(thought, answer []byte) {
	if len(thought) > 0 {
		t.out.Repairs |= repair.ThinkTags
		t.vendor.noteReasoningField(seal.ThinkTagsField, false)
		t.writeThought(thought, t.mirror.Tagged(thought))
	}
	t.writeText(convert.OutputText, answer)
	if len(thought) > 0 {
		t.takeLogprobs() // Any that the answer has not taken are the thought's.
	}
}

// writeThought streams the new part of a thought. The mirror holds the rest.
func (t *Translator) writeThought(received, fresh []byte) {
	t.out.HeldBytes += int64(len(received) - len(fresh))
	t.writeText(convert.ReasoningText, fresh)
}
