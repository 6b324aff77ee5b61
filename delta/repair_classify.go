package delta

import (
	"cmp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// channels are known by the names in their events, and otherNames are what some servers write instead.
var (
	channels = map[string]*channel{
		"output_text": outputText, "refusal": refusalText, "reasoning_text": reasoningText,
		"reasoning_summary_text": summaryText, "function_call_arguments": arguments, "custom_tool_call_input": customInput,
	}
	otherNames = map[string]*channel{"reasoning": reasoningText, "reasoning_summary": summaryText, "text": outputText}
)

// classify decides from its name what an event does. The arguments are those of its members
// that only some verbs need.
func (e *event) classify(item, part, failed rawjson.Value) {
	subject, phase, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(e.name), "response."), ".")
	switch subject {
	case "created", "in_progress", "queued", "keepalive":
		e.verb = lifecycle
	case "done", "cancelled", "canceled":
		e.verb, e.repairs = terminal, repair.RenamedEvent
	case wire.Completed, wire.Incomplete, wire.Failed:
		e.verb = terminal
	case "error":
		e.verb = upstreamError
	case "output_item":
		switch phase {
		case "added":
			e.readItem(itemAdded, item)
		case "done":
			e.readItem(itemDone, item)
		}
	case "content_part", "reasoning_summary_part":
		e.readPart(subject, phase, part)
	case "":
		e.readUntyped()
	default:
		e.readText(subject, phase)
		if e.verb == stray && failure.InField(failed) {
			e.verb = upstreamError
		}
	}
}

// readUntyped reads a response object or an error that stands in for the stream.
func (e *event) readUntyped() {
	isResponse := e.raw.Get("output").Kind() == '[' || e.raw.Get("object").Str() == "response"
	switch {
	case isResponse:
		e.verb, e.response = terminal, e.raw
	case failure.InObject(e.raw):
		e.verb = upstreamError
	}
}

func (e *event) readItem(v verb, item rawjson.Value) {
	e.item = readSnapshot(item)
	if e.item != nil {
		e.verb, e.kind, e.repairs = v, e.item.kind, e.item.repairs
		e.id, e.callID, e.function = cmp.Or(e.item.id, e.id), e.item.callID, e.item.name
	}
}

func (e *event) readPart(subject, phase string, part rawjson.Value) {
	e.channel = partChannel(subject, part.Get("type").Str())
	if e.channel == nil || phase != "added" && phase != "done" {
		return
	}
	e.verb, e.kind, e.isPartEvent = textDone, e.channel.kind, true
	if phase == "added" {
		e.verb = partAdded
	}
	e.text, e.extra = part.Get(e.channel.field), partExtra(part)
}

func (e *event) readText(subject, phase string) {
	if phase == "annotation.added" && subject == "output_text" {
		e.verb, e.kind = progress, wire.Message
		return
	}
	if slices.Contains(hostedProgress[subject], phase) {
		e.verb, e.kind, e.name = progress, subject, "response."+subject+"."+phase
		return
	}
	e.channel = channels[subject]
	if e.channel == nil {
		e.channel = otherNames[subject]
		if e.channel == nil {
			return
		}
		e.repairs = repair.RenamedEvent
	}
	switch phase {
	case "delta":
		e.verb, e.kind = textDelta, e.channel.kind
	case "done":
		e.verb, e.kind = textDone, e.channel.kind
	}
}

// partChannel returns nil for a part that holds no text.
func partChannel(subject, partType string) *channel {
	if subject == "reasoning_summary_part" || partType == summaryText.partType {
		return summaryText
	}
	if partType == reasoningText.partType {
		return reasoningText
	}
	return messageChannel(partType)
}
