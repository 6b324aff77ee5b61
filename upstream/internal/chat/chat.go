// Package chat translates a Chat Completions stream into a regular Responses
// stream, which then gets the same repair as any other.
package chat

import (
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/thinktag"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/convert"
)

// Translator is the [convert.Translator] for one stream of chunks.
type Translator struct {
	moderated bool // the request asks for moderation, whose verdict may follow the usage

	out      convert.Writer
	usual    usualChunk
	content  rawjson.Joiner
	thoughts rawjson.Joiner
	tags     thinktag.Splitter
	mirror   thinktag.Mirror
	calls    calls
	vendor   vendorData
	notes    notes

	finished   bool   // a finish reason has come, and no output since
	cutReason  string // the first finish reason which said that the answer is not whole
	usage      *wire.Usage
	moderation rawjson.Object
}

// newStream translates one reply. limit bounds the bytes that are held before they are in any event.
func newStream(limit int64, moderated bool) *convert.Stream {
	t := &Translator{moderated: moderated, out: convert.Writer{Limit: limit}}
	return convert.NewStream(t, &t.out, "Chat Completions chunks")
}

// Finished reports whether a finish reason has come, and no output since.
func (t *Translator) Finished() bool { return t.finished }

// Translate takes one chunk.
func (t *Translator) Translate(chunk rawjson.Value) {
	if t.readUsual(chunk) {
		return
	}
	switch {
	case string(chunk) == "[DONE]":
		t.End()
	case rawjson.IsObject(chunk):
		t.readChunk(chunk)
		t.learnUsual(chunk)
	default:
		t.out.Unreadable(chunk, "chunk")
	}
}

func (t *Translator) readChunk(chunk rawjson.Value) {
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
			t.out.SetServed("service_tier", value)
		case "moderation":
			t.readModeration(value)
		case "x_groq":
			usage = usage.Or(value.Get("usage"))
			if groqError := value.Get("error"); failure.InField(groqError) {
				t.out.PassOnError(groqError)
				return
			}
		case "error", "base_resp", "code":
			mayBeError = mayBeError || !value.Blank()
		}
	}
	choice := choices.First()
	if (mayBeError || choice == nil) && failure.InObject(chunk) {
		t.out.PassOnError(chunk)
		return
	}
	if choice != nil {
		usage = usage.Or(t.readChoice(choice))
	}
	if usage.Null() {
		return
	}
	if counts, _ := wire.ReadUsage(usage); counts != nil {
		t.usage = counts
		if t.finished && choice == nil && !t.awaitsVerdict() {
			t.End() // Nothing follows the trailing usage, so do not wait for [DONE].
		}
	}
}

// readChoice returns the usage that some vendors put in a choice.
func (t *Translator) readChoice(choice rawjson.Value) (usage rawjson.Value) {
	t.out.Start()
	var delta, message, logprobs, reason, nativeReason, stopReason rawjson.Value
	for name, value := range choice.Members() {
		switch string(name) {
		case "delta":
			delta = value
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
				t.out.PassOnError(value)
				return nil
			}
		}
	}
	// A whole message is read only if it is all there is. After deltas it repeats them.
	if !t.out.HasItems() && t.calls.all == nil {
		delta = delta.Or(message)
	}
	if !delta.Null() || message.Null() {
		t.readLogprobs(logprobs)
	}
	eventsBefore := t.out.Pending()
	t.readDelta(delta)
	if t.out.Pending() > eventsBefore {
		t.finished = false
	}
	// Beside a finish_reason, vLLM's stop_reason is the caller's own stop string.
	t.readFinishReason(reason.Or(stopReason).Str())
	t.readFinishReason(nativeReason.Str())
	return usage
}
