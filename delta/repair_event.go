package delta

import (
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
)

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

// identifiers are what an event says of the item that it is about.
type identifiers struct {
	kind, id, callID, function string
	index                      int
}

// An event is what we could read of one upstream event. Absent numbers are -1.
type event struct {
	verb     verb
	name     string
	sequence int
	repairs  repair.Set

	identifiers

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
	*e = event{sequence: -1, identifiers: identifiers{index: -1}, part: -1, raw: data}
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
			e.function, _ = withoutMarker(value.Str()) // The item has the name too, and the repair is noted there.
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
