package convert

import (
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// Finish ends the stream as the upstream's reason says. The reason stood in the
// named field. A failure is a response.failed, because an error event has no
// place for the usage.
func (w *Writer) Finish(field, reason string, usage *wire.Usage) {
	outcome := wire.Outcome{Usage: usage}
	stopped := fmt.Sprintf("The upstream stopped with %s %s.", field, reason)
	switch wire.ReadFinish(reason) {
	case wire.FinishComplete:
		outcome.Status = wire.Completed
	case wire.FinishTokenLimit:
		outcome.Status, outcome.IncompleteDetails = wire.Incomplete, &wire.IncompleteDetails{Reason: "max_output_tokens"}
	case wire.FinishFiltered:
		outcome.Status, outcome.IncompleteDetails = wire.Incomplete, &wire.IncompleteDetails{Reason: "content_filter"}
	case wire.FinishOverflow:
		outcome.Status, outcome.Error = wire.Failed, &wire.Failure{Code: wire.CodeOverflow, Message: stopped}
	case wire.FinishFailed:
		outcome.Status, outcome.Error = wire.Failed, &wire.Failure{Code: wire.CodeUpstream, Message: stopped}
	}
	w.emit("response."+outcome.Status, rawjson.Field("response", rawjson.AppendMerged(nil, rawjson.Marshal(outcome), w.served.Raw(), wire.Output(w.listing()...))))
	w.ended = true
}

// listing returns the output for the last event: the items that are done. If a
// limit has cut the first item, that is listed as incomplete, because an
// empty list would be reported as a fault of the upstream's.
func (w *Writer) listing() []rawjson.Value {
	finished := slices.DeleteFunc(slices.Clone(w.items), rawjson.Value.Null)
	if len(finished) > 0 || !w.HasItems() {
		return finished
	}
	cut := w.first.Object().With(rawjson.Text("status", wire.Incomplete))
	if w.firstArguments != nil {
		cut = cut.With(rawjson.Field("arguments", rawjson.Quote(w.firstArguments)))
	}
	return []rawjson.Value{cut.Raw()}
}

// CheckWhole is for an answer that has ended with no finish reason. If it has half
// a call or no output at all, it was cut, and the stream fails.
func (w *Writer) CheckWhole() {
	w.Repairs |= repair.MissingTerminal
	if !w.HasItems() || slices.ContainsFunc(w.items, rawjson.Value.Null) {
		w.FailCut(endedEarly)
	}
}

// CheckLimit fails the stream if the translator holds too many bytes.
func (w *Writer) CheckLimit() {
	if w.HeldBytes > w.Limit && !w.ended {
		w.fail(wire.CodeTooLarge, failure.PastLimit(w.Limit).Message)
	}
}

// Unreadable takes data that is not a JSON object. If it starts like one, it is a
// damaged event. These APIs never repeat their text, so nothing can make up for
// that, and the stream fails. noun is the API's word for an event.
func (w *Writer) Unreadable(data rawjson.Value, noun string) {
	if data.Kind() == '{' {
		w.FailCut("The upstream sent a damaged " + noun + ", so a part of the response may be missing.")
		return
	}
	w.Repairs |= repair.StrayEvent
}

const endedEarly = "The upstream's stream ended before the response was finished."

// FailCut ends the stream because a part of the answer is missing.
func (w *Writer) FailCut(message string) { w.fail(wire.CodeCut, message) }

func (w *Writer) fail(code, message string) {
	w.PassOnError(rawjson.Marshal(wire.Failure{Code: code, Message: message}))
}

// PassOnError ends the stream with an error as the vendor wrote it. The reader
// of the events classifies it, as it does an error in a Responses stream.
func (w *Writer) PassOnError(vendorError rawjson.Value) {
	w.emit("error", rawjson.Field("error", vendorError))
	w.ended = true
}
