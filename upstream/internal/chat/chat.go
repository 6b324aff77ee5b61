// Package chat translates a Chat Completions stream into a regular Responses
// stream, which then gets the same repair as any other.
package chat

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/thinktag"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/convert"
)

// Translator translates one stream.
type Translator struct {
	// Limit bounds the bytes that the translator holds before they are in any
	// event, such as calls and vendor data.
	Limit int64

	// Moderated says that the request asks for moderation, whose verdict may follow the usage.
	Moderated bool

	out      convert.Writer
	usual    usualChunk
	repairs  repair.Set
	content  rawjson.Joiner
	thoughts rawjson.Joiner
	tags     thinktag.Splitter
	mirror   thinktag.Mirror
	calls    calls
	vendor   vendorData
	notes    notes

	heldBytes  int64
	started    bool
	finished   bool   // a finish reason has come, and no output since
	cutReason  string // the first finish reason which said that the answer is not whole
	usage      *wire.Usage
	moderation rawjson.Object
}

// Push takes chunks and returns events, which are valid until the next call.
func (t *Translator) Push(chunks [][]byte) [][]byte {
	t.out.Reset()
	for _, chunk := range chunks {
		if !t.out.Ended() {
			t.push(bytes.TrimSpace(chunk))
		}
		if t.heldBytes > t.Limit && !t.out.Ended() {
			t.out.FailPastLimit(t.Limit)
		}
	}
	return t.out.Events()
}

// Finished reports whether the upstream has said that its answer is over, so
// that at most its usage is still to come.
func (t *Translator) Finished() bool { return t.finished }

// Repairs returns the faults that it has mended so far.
func (t *Translator) Repairs() repair.Set { return t.repairs }

// End returns the last events of a stream that ended without [DONE].
func (t *Translator) End() [][]byte {
	t.out.Reset()
	switch {
	case t.out.Ended():
	case t.finished:
		t.end()
	case t.started:
		t.out.FailCut(convert.EndedEarly)
	default:
		t.out.FailCut("The upstream sent no Chat Completions chunks.")
	}
	return t.out.Events()
}

func (t *Translator) push(chunk rawjson.Value) {
	if t.readUsual(chunk) {
		return
	}
	switch {
	case string(chunk) == "[DONE]":
		t.end()
	case rawjson.IsObject(chunk):
		t.readChunk(chunk)
		t.learnUsual(chunk)
	case chunk.Kind() == '{':
		// A Chat stream never repeats its text, so nothing can make up for this chunk.
		t.out.FailCut("The upstream sent a damaged chunk, so a part of the response may be missing.")
	default:
		t.repairs |= repair.StrayEvent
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
			t.end() // Nothing follows the trailing usage, so do not wait for [DONE].
		}
	}
}

// readChoice returns the usage that some vendors put in a choice.
func (t *Translator) readChoice(choice rawjson.Value) (usage rawjson.Value) {
	if !t.started {
		t.started = true
		t.out.Start()
	}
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
	eventsBefore := len(t.out.Events())
	t.readDelta(delta)
	if len(t.out.Events()) > eventsBefore {
		t.finished = false
	}
	// Beside a finish_reason, vLLM's stop_reason is the caller's own stop string.
	t.readFinishReason(reason.Or(stopReason).Str())
	t.readFinishReason(nativeReason.Str())
	return usage
}
