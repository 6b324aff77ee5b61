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

// A channel is one kind of text, and the names by which the API streams it.
type channel struct {
	delta, done string // its events
	field       string // where its done event, and its part or item, hold the text
	kind        string // the type of item that has it

	// For a text that is a part of an item; empty for a call.
	list, index, partType string
	partAdded, partDone   string
}

func newChannel(name, field, kind, list, partType string) *channel {
	part := map[string]string{"content": "response.content_part", "summary": "response.reasoning_summary_part"}[list]
	return &channel{
		delta: "response." + name + ".delta", done: "response." + name + ".done", field: field, kind: kind,
		list: list, index: list + "_index", partType: partType, partAdded: part + ".added", partDone: part + ".done",
	}
}

var (
	outputText    = newChannel("output_text", "text", wire.Message, "content", "output_text")
	refusalText   = newChannel("refusal", "refusal", wire.Message, "content", "refusal")
	reasoningText = newChannel("reasoning_text", "text", wire.Reasoning, "content", "reasoning_text")
	summaryText   = newChannel("reasoning_summary_text", "text", wire.Reasoning, "summary", "summary_text")
	arguments     = newChannel("function_call_arguments", "arguments", wire.FunctionCall, "", "")
	customInput   = newChannel("custom_tool_call_input", "input", wire.CustomCall, "", "")

	channels = map[string]*channel{
		"output_text": outputText, "refusal": refusalText, "reasoning_text": reasoningText,
		"reasoning_summary_text": summaryText, "function_call_arguments": arguments, "custom_tool_call_input": customInput,
	}
	otherNames = map[string]*channel{"reasoning": reasoningText, "reasoning_summary": summaryText, "text": outputText}
)

// hostedProgress lists the items that the upstream runs by itself, and the
// events that the SDKs know for each.
var hostedProgress = map[string][]string{
	"web_search_call":       {"in_progress", "searching", "completed"},
	"file_search_call":      {"in_progress", "searching", "completed"},
	"code_interpreter_call": {"in_progress", "interpreting", "completed"},
	"image_generation_call": {"in_progress", "generating", "partial_image", "completed"},
	"mcp_call":              {"in_progress", "completed", "failed"},
	"mcp_list_tools":        {"in_progress", "completed", "failed"},
}

// A verb is what an event does.
type verb int

const (
	stray     verb = iota // a vendor's own event, or a line that is no event
	damaged               // it begins like an event, but is not JSON
	lifecycle             // created, in_progress and the like
	itemAdded
	partAdded
	textDelta
	textDone // of a text or of its part
	itemDone
	listed   // an item in the terminal event's output
	progress // a hosted tool's progress, or an annotation
	terminal
	upstreamError
	sentinel // [DONE]
)

// clues are what an event says of the item that it is about.
type clues struct {
	kind, id, callID, function string
	index                      int
}

// An event is what we could read of one upstream event. Absent numbers are -1.
type event struct {
	verb     verb
	name     string
	sequence int
	repairs  repair.Set

	clues

	// For an event about one text.
	channel  *channel
	part     int
	text     rawjson.Value
	logprobs rawjson.Value
	extra    rawjson.Object

	textIsDelta bool // its text is in the member "delta", which counts before any other
	isPartEvent bool // it opens or closes a part, and only the part's type names its channel

	item     *snapshot     // for an event with a whole item
	finishes bool          // for a listed item: it stands for a done event that never came
	response rawjson.Value // for a terminal event
	raw      rawjson.Value
}

// read replaces the event with the next one.
func (e *event) read(data rawjson.Value) {
	lastName, lastID := e.name, e.id
	*e = event{sequence: -1, clues: clues{index: -1}, part: -1, raw: data}
	if !rawjson.IsObject(data) {
		e.readOther(data)
		return
	}
	var item, part, failed rawjson.Value
	for name, value := range data.Members() {
		switch string(name) {
		case "type":
			e.name = reuse(lastName, value)
		case "sequence_number":
			e.sequence = value.Count()
		case "item_id":
			e.id = reuse(lastID, value)
		case "call_id":
			e.callID = value.Str()
		case "name":
			e.function = value.Str()
		case "output_index":
			e.index = value.Count()
		case "content_index", "summary_index":
			e.part = value.Count()
		case "delta", "text", "refusal", "arguments", "input":
			if e.text.Blank() || string(name) == "delta" {
				e.text, e.textIsDelta = value, string(name) == "delta"
			}
		case "logprobs":
			e.logprobs = value
		case "item":
			item = value
		case "part":
			part = value
		case "response":
			e.response = value
		case "error":
			failed = value
		}
	}
	e.classify(item, part, failed)
	if e.verb == stray {
		e.repairs = repair.StrayEvent
	}
}

// reuse returns a string's text. That is nearly always the same as in the last
// event, and then the old string is returned, to save an allocation.
func reuse(last string, value rawjson.Value) string {
	if text := value.Text(); string(text) != last {
		return string(text)
	}
	return last
}

// readOther reads data that is not a JSON object.
func (e *event) readOther(data rawjson.Value) {
	if string(data) == "[DONE]" {
		e.verb = sentinel
		return
	}
	if data.Kind() == '[' && rawjson.Valid(data) && failure.InObject(data.First()) {
		e.verb = upstreamError
		return
	}
	e.repairs = repair.StrayEvent
	if data.Kind() == '{' {
		e.verb = damaged
	}
}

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
