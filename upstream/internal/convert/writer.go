package convert

import (
	"bytes"
	"strconv"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// A Writer writes Responses events. The other APIs give their output no ids, so
// the items are known by their indexes alone.
type Writer struct {
	// HeldBytes counts what the translator holds before it is in any event, such as
	// calls and vendor data. Once it passes Limit, the stream fails.
	HeldBytes, Limit int64
	// Repairs are the faults that the translator has mended.
	Repairs repair.Set

	buf            []byte
	events         [][]byte
	items          []rawjson.Value // by output index; nil until done
	first          rawjson.Value   // the first item, as it was announced
	firstArguments []byte          // those that have been streamed into it
	text           openText
	served         rawjson.Object
	started, ended bool
}

// reset forgets the events so far, and takes their memory for the next ones.
func (w *Writer) reset() { w.buf, w.events = w.buf[:0], w.events[:0] }

// Pending returns how many events have been written and not yet handed on.
func (w *Writer) Pending() int { return len(w.events) }

// Ended reports whether the last event has been written.
func (w *Writer) Ended() bool { return w.ended }

// HasItems reports whether any item has been announced.
func (w *Writer) HasItems() bool { return len(w.items) > 0 }

// Start writes the first event, unless that has been done.
func (w *Writer) Start() {
	if !w.started {
		w.started = true
		w.emit("response.created")
	}
}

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
