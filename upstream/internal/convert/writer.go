package convert

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/finish"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A Writer writes Responses events. The other APIs give their output no ids, so
// the items are known by their indexes alone. The zero value is ready.
type Writer struct {
	buf            []byte
	events         [][]byte
	items          []rawjson.Value // by output index; nil until done
	first          rawjson.Value   // the first item, as it was announced
	firstArguments []byte          // those that have been streamed into it
	text           openText
	served         rawjson.Object
	ended          bool
}

// Reset forgets the events so far, and takes their memory for the next ones.
func (w *Writer) Reset() { w.buf, w.events = w.buf[:0], w.events[:0] }

// Events returns what has been written since [Writer.Reset].
func (w *Writer) Events() [][]byte { return w.events }

// Ended reports whether the last event has been written.
func (w *Writer) Ended() bool { return w.ended }

// HasItems reports whether any item has been announced.
func (w *Writer) HasItems() bool { return len(w.items) > 0 }

// Start writes the first event.
func (w *Writer) Start() { w.emit("response.created") }

func (w *Writer) emit(name string, members ...rawjson.Member) {
	w.events = append(w.events, append(rawjson.Object{rawjson.Text("type", name)}, members...).Raw())
}

func (w *Writer) emitDelta(name string, index int, text []byte, members ...rawjson.Member) {
	start := len(w.buf)
	w.buf = append(append(append(w.buf, `{"type":"response.`...), name...), `.delta","output_index":`...)
	w.buf = append(strconv.AppendInt(w.buf, int64(index), 10), `,"delta":`...)
	w.buf = append(rawjson.Object(members).AppendMembers(rawjson.AppendQuote(w.buf, text)), '}')
	w.events = append(w.events, w.buf[start:])
}

// Add announces an item, and returns its index.
func (w *Writer) Add(item rawjson.Object) int {
	w.emit("response.output_item.added", rawjson.Field("output_index", rawjson.Int(len(w.items))), rawjson.Field("item", item.Raw()))
	if len(w.items) == 0 {
		w.first = item.Raw()
	}
	w.items = append(w.items, nil)
	return len(w.items) - 1
}

// Done finishes the item at an index.
func (w *Writer) Done(index int, item rawjson.Object) {
	w.items[index] = item.Raw()
	w.emit("response.output_item.done", rawjson.Field("output_index", rawjson.Int(index)), rawjson.Field("item", w.items[index]))
}

// Call returns a function call item.
func Call(callID, name string, arguments []byte) rawjson.Object {
	return rawjson.Object{
		rawjson.Text("type", wire.FunctionCall), rawjson.Text("call_id", callID),
		rawjson.Text("name", name), rawjson.Field("arguments", rawjson.Quote(arguments)),
	}
}

// WriteArguments streams more of the arguments of the call at an index.
func (w *Writer) WriteArguments(index int, text []byte) {
	if index == 0 {
		w.firstArguments = append(w.firstArguments, text...)
	}
	w.emitDelta("function_call_arguments", index, text)
}

// SetServed sets a field in which the response will say how it was served. It copies
// the value, unless that is null or the same as before, as it is in most chunks.
func (w *Writer) SetServed(name string, value rawjson.Value) {
	if !value.Null() && !bytes.Equal(value, w.served.Get(name)) {
		w.served = w.served.With(rawjson.Field(name, bytes.Clone(value)))
	}
}

// Finish ends the stream as the upstream's reason says. The reason stood in the
// named field. A failure is a response.failed, because an error event has no
// place for the usage.
func (w *Writer) Finish(field, reason string, usage *wire.Usage) {
	outcome := wire.Outcome{Usage: usage}
	stopped := fmt.Sprintf("The upstream stopped with %s %s.", field, reason)
	switch finish.Read(reason) {
	case finish.Complete:
		outcome.Status = wire.Completed
	case finish.TokenLimit:
		outcome.Status, outcome.IncompleteDetails = wire.Incomplete, &wire.IncompleteDetails{Reason: "max_output_tokens"}
	case finish.Filtered:
		outcome.Status, outcome.IncompleteDetails = wire.Incomplete, &wire.IncompleteDetails{Reason: "content_filter"}
	case finish.Overflow:
		outcome.Status, outcome.Error = wire.Failed, &wire.Failure{Code: wire.CodeOverflow, Message: stopped}
	case finish.Failed:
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

// LooksWhole reports whether there is output, and all of its items are done.
func (w *Writer) LooksWhole() bool {
	return w.HasItems() && !slices.ContainsFunc(w.items, rawjson.Value.Null)
}

// EndedEarly is the message for a stream that stops before its answer does.
const EndedEarly = "The upstream's stream ended before the response was finished."

// FailCut ends the stream because a part of the answer is missing.
func (w *Writer) FailCut(message string) { w.fail(wire.CodeCut, message) }

// FailPastLimit ends the stream because the translator holds too many bytes.
func (w *Writer) FailPastLimit(limit int64) {
	w.fail(wire.CodeTooLarge, failure.PastLimit(limit).Message)
}

func (w *Writer) fail(code, message string) {
	w.PassOnError(rawjson.Marshal(wire.Failure{Code: code, Message: message}))
}

// PassOnError ends the stream with an error as the vendor wrote it. The reader
// of the events classifies it, as it does an error in a Responses stream.
func (w *Writer) PassOnError(vendorError rawjson.Value) {
	w.emit("error", rawjson.Field("error", vendorError))
	w.ended = true
}
