// Package chat speaks the Chat Completions API. The request files spell a lowered
// request in it, and the others write its stream of chunks to a step.
package chat

import (
	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// A translator is the [endpoint.Translator] for one stream of chunks.
type translator struct {
	step      *delta.Step
	moderated bool // the request asks for moderation, whose verdict may follow the usage

	usual    usualChunk
	content  rawjson.Joiner
	thoughts rawjson.Joiner
	logprobs wire.Logprobs // those that wait for their text
	calls    calls
	vendor   vendorData

	started    bool // a choice has come
	finished   bool // a finish reason has come, and no output since
	ending     delta.Ending
	moderation rawjson.Object
}

func newTranslator(step *delta.Step, moderated bool) *translator {
	t := &translator{step: step, moderated: moderated, ending: delta.Ending{Field: "finish_reason"}}
	step.SealWith(&t.vendor)
	return t
}

// Finished reports whether a finish reason has come, and no output since.
func (t *translator) Finished() bool { return t.finished }

// Translate takes one chunk.
func (t *translator) Translate(chunk rawjson.Value) {
	if t.readUsual(chunk) {
		return
	}
	switch {
	case string(chunk) == "[DONE]":
		t.finish()
	case rawjson.IsObject(chunk):
		t.readChunk(chunk)
		t.learnUsual(chunk)
	default:
		endpoint.Unreadable(t.step, chunk, "chunk")
	}
}

func (t *translator) readChunk(chunk rawjson.Value) {
	var choices, usage rawjson.Value
	// Searching a chunk for an error is too slow to do for every delta, so it is
	// done only when a chunk has no choice, or has a field that can hold an error.
	mayBeError := false
	for name, value := range chunk.Members() {
		switch string(name) {
		case "choices":
			choices = value
		case "usage":
			usage = value.Or(usage)
		case "service_tier":
			t.setServed("service_tier", value)
		case "moderation":
			t.readModeration(value)
		case "x_groq":
			usage = usage.Or(value.Get("usage"))
			if groqError := value.Get("error"); failure.InField(groqError) {
				t.step.Fail(endpoint.InStream(groqError))
				return
			}
		case "error", "base_resp", "code":
			mayBeError = mayBeError || !value.Blank()
		}
	}
	choice := choices.First()
	if (mayBeError || choice == nil) && failure.InObject(chunk) {
		t.step.Fail(endpoint.InStream(chunk))
		return
	}
	if choice != nil {
		usage = usage.Or(t.readChoice(choice))
	}
	if usage.Null() {
		return
	}
	if counts, _ := wire.ReadUsage(usage); counts != nil {
		t.ending.Usage = counts
		if t.finished && choice == nil && !t.awaitsVerdict() {
			t.finish() // Nothing follows the trailing usage, so do not wait for [DONE].
		}
	}
}

// readChoice returns the usage that some vendors put in a choice.
func (t *translator) readChoice(choice rawjson.Value) (usage rawjson.Value) {
	t.started = true
	var piece, message, logprobs, reason, nativeReason, stopReason rawjson.Value
	for name, value := range choice.Members() {
		switch string(name) {
		case "delta":
			piece = value
		case "logprobs":
			logprobs = value
		case "message":
			message = value
		case "finish_reason", "finishReason", "finish_details":
			reason = reason.Or(value.Get("type")).Or(value)
		case "native_finish_reason": // OpenRouter
			nativeReason = value
		case "provider_specific_fields": // LiteLLM
			nativeReason = nativeReason.Or(value.Get("native_finish_reason"))
		case "stop_reason":
			stopReason = value
		case "usage":
			usage = value
		case "error":
			if failure.InField(value) {
				t.step.Fail(endpoint.InStream(value))
				return nil
			}
		}
	}
	// A whole message is read only if it is all there is. After deltas it repeats them.
	if t.step.TextBytes() == 0 && t.calls.all == nil {
		piece = piece.Or(message)
	}
	if !piece.Null() || message.Null() {
		t.readLogprobs(logprobs)
	}
	before := t.step.TextBytes()
	t.readDelta(piece)
	if t.step.TextBytes() > before {
		t.finished = false
	}
	// Beside a finish_reason, vLLM's stop_reason is the caller's own stop string.
	t.readFinishReason(reason.Or(stopReason).Str())
	t.readFinishReason(nativeReason.Str())
	return usage
}
