// Package chat translates a Chat Completions stream into a regular Responses
// stream, which then gets the same repair as any other.
package chat

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/wire"
)

// Translator translates one stream.
type Translator struct {
	// Limit bounds the bytes of calls and vendor data, which it may hold before
	// they are in any event.
	Limit int64
	// Repairs are the faults that it has mended so far.
	Repairs repair.Set

	writer
	content  rawjson.Joiner
	thoughts rawjson.Joiner
	think    thinkTags
	calls    calls
	vendor   vendorData

	held    int64
	started bool
	finish  string // the finish_reason, unless more has come since
	usage   *wire.Usage
	ended   bool
}

// Push takes chunks and returns events, which are valid until the next call.
func (t *Translator) Push(chunks [][]byte) [][]byte {
	t.reset()
	for _, chunk := range chunks {
		if !t.ended {
			t.push(bytes.TrimSpace(chunk))
		}
		if t.held > t.Limit && !t.ended {
			t.fail("response_too_large", fmt.Sprintf("The response passed the limit of %d bytes (--max-request-size).", t.Limit))
		}
	}
	return t.events
}

// Finished reports whether the upstream has said that its answer is whole, so
// that at most its usage is to come.
func (t *Translator) Finished() bool { return t.finish != "" }

// End returns the last events of a stream that ended without [DONE].
func (t *Translator) End() [][]byte {
	t.reset()
	switch {
	case t.ended:
	case t.Finished():
		t.end()
	case t.started:
		t.fail(wire.CodeCut, "The upstream's stream ended before the response was finished.")
	default:
		t.fail(wire.CodeCut, "The upstream sent no Chat Completions chunks.")
	}
	return t.events
}

func (t *Translator) push(chunk rawjson.Value) {
	switch {
	case string(chunk) == "[DONE]":
		t.end()
	case rawjson.IsObject(chunk):
		t.readChunk(chunk)
	case chunk.Kind() == '{': // no final text will make up for it
		t.fail(wire.CodeCut, "The upstream sent a damaged chunk, so a part of the response may be missing.")
	default:
		t.Repairs |= repair.StrayEvent
	}
}

func (t *Translator) readChunk(chunk rawjson.Value) {
	var choices, usage, errorField rawjson.Value
	for name, value := range chunk.Members() {
		switch string(name) {
		case "choices":
			choices = value
		case "usage":
			usage = value
		case "x_groq":
			usage = usage.Or(value.Get("usage"))
		case "error":
			errorField = value
		}
	}
	if failure.InField(errorField) || choices == nil && failure.InObject(chunk) {
		t.failAs(chunk)
		return
	}
	if choice := choices.First(); choice != nil {
		usage = usage.Or(t.readChoice(choice))
	}
	if usage.Null() {
		return
	}
	if counts, _ := wire.ReadUsage(usage); counts != nil {
		t.usage = counts
		if t.Finished() && choices.Blank() && !t.ended {
			t.end() // nothing follows the trailing usage, so do not wait for [DONE]
		}
	}
}

// readChoice returns the usage that some vendors put in a choice.
func (t *Translator) readChoice(choice rawjson.Value) (usage rawjson.Value) {
	if !t.started {
		t.started = true
		t.emit("response.created")
	}
	var delta, message, finish rawjson.Value
	for name, value := range choice.Members() {
		switch string(name) {
		case "delta":
			delta = value
		case "message":
			message = value
		case "finish_reason":
			finish = value
		case "usage":
			usage = value
		case "error":
			if failure.InField(value) {
				t.failAs(choice)
				return nil
			}
		}
	}
	if t.items == nil && t.calls.all == nil { // after deltas, a message only repeats them
		delta = delta.Or(message)
	}
	before := len(t.events)
	if t.readDelta(delta); len(t.events) > before {
		t.finish = ""
	}
	if reason := finish.Str(); reason != "null" {
		t.finish = cmp.Or(reason, t.finish)
	}
	return usage
}

func (t *Translator) readDelta(delta rawjson.Value) {
	var thought, content, refusal, toolCalls rawjson.Value
	for name, value := range delta.Members() {
		switch string(name) {
		case seal.ReasoningContentField, seal.ReasoningField:
			if value.Kind() == '"' && thought.Blank() {
				thought = value
				t.vendor.cameBy(string(name), value.Blank())
			}
		case "reasoning_details":
			t.vendor.addDetails(value)
			t.held += int64(len(value))
		case "extra_content":
			t.vendor.pending.Extra = bytes.Clone(value.Or(t.vendor.pending.Extra))
		case "content":
			content = value
		case "refusal":
			refusal = value
		case "tool_calls":
			toolCalls = value
		case "function_call": // the API's older form
			toolCalls = toolCalls.Or(rawjson.Array(rawjson.Object{rawjson.Field("function", value)}.Raw()))
		}
	}
	if thought.Blank() && t.vendor.field == "" {
		thought = detailsText(delta.Get("reasoning_details"))
	}
	t.say(reasoningText, t.thoughts.Next(thought))
	t.readContent(content)
	t.say(refusalText, refusal.Text())
	for fragment := range toolCalls.Elements() {
		t.readCall(fragment)
	}
}

// readContent takes a string, or the parts that Mistral sends.
func (t *Translator) readContent(content rawjson.Value) {
	for part := range content.Elements() {
		for thought := range part.Get("thinking").Elements() {
			t.say(reasoningText, thought.Get("text").Text())
		}
		t.readText(part.Get("text"))
	}
	t.readText(content)
}

func (t *Translator) readText(text rawjson.Value) {
	if text.Kind() == '"' {
		t.sayContent(t.think.split(t.content.Next(text)))
	}
}

func (t *Translator) sayContent(thought, answer []byte) {
	if len(thought) > 0 {
		t.Repairs |= repair.ThinkTags
		t.vendor.cameBy(seal.ThinkTagsField, false)
	}
	t.say(reasoningText, thought)
	t.say(outputText, answer)
}

// end trusts the calls that arrived over the reason that is given.
func (t *Translator) end() {
	t.sayContent(t.think.flush())
	switch t.finish {
	case "length", "max_tokens", "model_length":
		t.stopShort("max_output_tokens")
	case "content_filter", "sensitive", "safety", "recitation":
		t.stopShort("content_filter")
	case "model_context_window_exceeded":
		t.fail(wire.CodeOverflow, "The upstream stopped with finish_reason "+t.finish+".")
	case "network_error", "error", "abort", "aborted", "insufficient_system_resource":
		t.fail(wire.CodeUpstream, fmt.Sprintf("The upstream stopped with finish_reason %s.", t.finish))
	default:
		t.closeText()
		t.closeCalls(t.Finished())
		t.carryVendorData()
		if t.ended = true; t.Finished() {
			t.emitTerminal(wire.Outcome{Status: wire.Completed, Usage: t.usage})
		} else {
			t.endUnvouched()
		}
	}
}

// endUnvouched ends a stream that has [DONE] and no finish_reason. Half a call
// or no output at all then means that it was cut.
func (t *Translator) endUnvouched() {
	if t.Repairs |= repair.MissingTerminal; len(t.items) == 0 || slices.ContainsFunc(t.items, func(item rawjson.Value) bool { return item == nil }) {
		t.fail(wire.CodeCut, "The upstream's stream ended before the response was finished.")
		return
	}
	t.emitTerminal(wire.Outcome{Status: wire.Completed, Usage: t.usage})
}

func (t *Translator) stopShort(reason string) {
	if t.open != nil && t.open.channel == reasoningText {
		t.closeText() // for its seal
	}
	t.closeCalls(false)
	t.carryVendorData()
	t.ended = true
	t.emitTerminal(wire.Outcome{Status: wire.Incomplete, IncompleteDetails: &wire.IncompleteDetails{Reason: reason}, Usage: t.usage})
}

func (t *Translator) fail(code, message string) {
	t.ended = true
	t.emit("error", rawjson.Text("code", code), rawjson.Text("message", message))
}

func (t *Translator) failAs(chunk rawjson.Value) {
	e := failure.Read(0, chunk).ForClient()
	t.fail(e.Code, e.Message)
}
