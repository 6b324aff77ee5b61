// Package sse reads the body of a streamed model call as events. It follows the
// Server-Sent Events standard, and also takes what servers send in its place.
package sse

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
)

const (
	// A model sends a few hundred bytes at a time, so the buffer starts small. It grows while reads fill it.
	firstBuffer, largeBuffer = 2 << 10, 32 << 10
	maxJunk                  = 8 << 10
)

// ErrTooLarge is for an event past the reader's limit.
var ErrTooLarge = errors.New("an event is too large")

// NotStreamError is for a body that has text, and no event.
type NotStreamError struct{ Start []byte }

func (*NotStreamError) Error() string { return "the body is not an event stream" }

// Reader reads events. An event is its data, with the name from its event line
// put in as "type" if it has none.
type Reader struct {
	// Repairs are the ways in which the body has been irregular so far.
	Repairs repair.Set

	src   io.Reader
	limit int
	err   error // of src

	space   []byte  // the memory of buf
	buf     []byte  // read, and not yet parsed
	scanned int     // this much of buf has no line end
	started bool    // we are past the byte order mark and leading space
	afterCR bool    // the last line ended with CR, so an LF that follows belongs to it
	values  *values // is set if the body is plain JSON

	name       []byte // from the current event's "event:" line
	data       []byte // of an event that may go on
	dataLines  int
	givenEarly []byte // the data of an event that was given out before its blank line

	events   [][]byte
	hadEvent bool
	junk     []byte // the first lines that were no part of any event
}

// NewReader returns a reader of events of up to limit bytes.
func NewReader(src io.Reader, limit int) *Reader { return &Reader{src: src, limit: limit} }

// Next waits for an event, and returns all that have arrived. They are valid
// until the next call. At a clean end the error is io.EOF.
func (r *Reader) Next() ([][]byte, error) {
	r.events = r.events[:0]
	for len(r.events) == 0 {
		switch {
		case r.values != nil:
			return r.values.next()
		case errors.Is(r.err, io.EOF) && !r.hadEvent && len(r.junk) > 0:
			return nil, &NotStreamError{r.junk}
		case r.err != nil:
			return nil, r.err
		}
		r.fill()
		if r.started || r.start() {
			r.parse()
		}
	}
	return r.events, nil
}

func (r *Reader) fill() {
	if len(r.buf)+len(r.data) > r.limit {
		r.buf, r.scanned, r.dataLines, r.err = nil, 0, 0, ErrTooLarge
		return
	}
	r.makeRoom()
	var n int
	n, r.err = r.src.Read(r.buf[len(r.buf):cap(r.buf)])
	r.buf = r.buf[:len(r.buf)+n]
}

// makeRoom makes sure that buf has room for a read.
func (r *Reader) makeRoom() {
	switch room := cap(r.buf) - len(r.buf); {
	case room > 0 && len(r.buf) == 0 && r.givenEarly == nil && len(r.space) <= largeBuffer:
		r.buf = r.space[:0] // Nothing refers to it any more, and it is likely to be in the CPU's cache.
	case room <= len(r.space)/4:
		r.space = make([]byte, max(min(4*len(r.space), largeBuffer), firstBuffer, 2*len(r.buf)))
		r.buf = append(r.space[:0], r.buf...)
	}
}

// start tells an event stream from plain JSON by the first bytes, because servers
// send wrong content types. It reports whether there are lines to parse.
func (r *Reader) start() bool {
	const bom = "\uFEFF"
	if r.err == nil && bytes.HasPrefix([]byte(bom), r.buf) {
		return false
	}
	rest := bytes.TrimLeft(bytes.TrimPrefix(r.buf, []byte(bom)), " \t\r\n")
	if len(rest) == 0 {
		return false
	}
	r.buf, r.started = rest, true
	if rest[0] == '{' || rest[0] == '[' {
		r.values = newValues(rest, r.src, r.err, r.limit)
		r.Repairs |= repair.JSONBody
	}
	return r.values == nil
}

func (r *Reader) parse() {
	for len(r.buf) > 0 {
		if r.afterCR && r.buf[0] == '\n' {
			r.buf = r.buf[1:]
		}
		r.afterCR = false
		end := lineEnd(r.buf, r.scanned)
		if end < 0 {
			r.scanned = len(r.buf)
			break
		}
		line := r.buf[:end:end]
		r.buf, r.scanned, r.afterCR = r.buf[end+1:], 0, r.buf[end] == '\r'
		r.line(line)
	}
	if r.err != nil {
		r.parseLast()
	}
}

// parseLast takes a last line that lacks its end, and a last event that lacks
// its blank line. If the read failed, half an event is the failure's doing and
// not the upstream's. It is dropped, so that the caller sees the read's error.
func (r *Reader) parseLast() {
	line, before := r.buf, len(r.events)
	r.buf = nil
	r.line(line)
	r.line(nil)
	if !errors.Is(r.err, io.EOF) {
		whole := slices.DeleteFunc(r.events[before:], func(data []byte) bool { return !isDone(data) && !rawjson.IsObject(data) })
		r.events = r.events[:before+len(whole)]
	}
}

func isDone(data []byte) bool { return string(bytes.TrimSpace(data)) == "[DONE]" }

func lineEnd(b []byte, from int) int {
	lf := bytes.IndexByte(b[from:], '\n')
	upTo := len(b)
	if lf >= 0 {
		lf += from
		upTo = lf
	}
	if cr := bytes.IndexByte(b[from:upTo], '\r'); cr >= 0 {
		return from + cr
	}
	return lf
}

func (r *Reader) line(line []byte) {
	if len(line) == 0 {
		r.endEvent()
		return
	}
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(field) {
	case "data":
		r.dataLine(value)
	case "event":
		r.name = append(r.name[:0], bytes.TrimSpace(value)...)
	case "", "id", "retry":
	case "error": // older llama.cpp
		r.name = append(r.name[:0], field...)
		r.dataLine(value)
	default:
		if rawjson.IsObject(line) { // a gateway's error, with no framing at all
			r.dataLine(line)
		} else if len(r.junk) < maxJunk {
			r.junk = append(append(r.junk, line[:min(len(line), maxJunk)]...), '\n')
		}
	}
}

// endEvent takes the blank line that ends an event.
func (r *Reader) endEvent() {
	// The standard lets the name follow the data, which may have been given out
	// by then. Only the name "error" changes what such data means, so it is given
	// out again as an error. Waiting for a name would delay every delta.
	if string(r.name) == "error" && r.dataLines == 0 {
		r.dispatch(r.givenEarly)
	}
	r.dispatchPending()
	r.name, r.givenEarly = r.name[:0], nil
}

// dataLine gives out an event as soon as it is plainly whole, because some
// servers send no blank lines.
func (r *Reader) dataLine(value rawjson.Value) {
	if r.dataLines == 1 && rawjson.Valid(r.data) {
		r.givenEarly = r.data
		r.dispatchPending()
	}
	if r.givenEarly != nil {
		r.Repairs |= repair.Framing
	}
	if r.dataLines == 0 && r.isWhole(value) {
		r.givenEarly = value
		r.dispatch(value)
		return
	}
	if r.dataLines > 0 {
		r.data = append(r.data, '\n')
	}
	r.data = append(r.data, value...)
	r.dataLines++
}

// isWhole reports whether an event's first data line can be given out as it is.
func (r *Reader) isWhole(data rawjson.Value) bool {
	blankLineFollows := !r.afterCR && len(r.buf) > 0 && r.buf[0] == '\n'
	isPlainText := data.Kind() != '{' && data.Kind() != '[' && data.Kind() != 0
	if blankLineFollows || isPlainText || isDone(data) {
		return true
	}
	// Data that does not say what it is has to wait, since its name may follow.
	isIdentified := len(r.name) > 0 || data.Get("type").Or(data.Get("choices")) != nil
	return isIdentified && rawjson.Valid(data)
}

func (r *Reader) dispatchPending() {
	if r.dataLines > 0 {
		r.dispatch(r.data)
	}
	r.data, r.dataLines = nil, 0
}

// dispatch gives out an event, with its name worked into its data.
func (r *Reader) dispatch(data rawjson.Value) {
	switch name := string(r.name); {
	case name == "" || name == "message" || data.Kind() == 0:
	case name == "error" && !rawjson.IsObject(data):
		data = rawjson.Object{rawjson.Text("type", name), rawjson.Field("message", rawjson.Quote(data))}.Raw()
	case name == "error" && data.Get("error") == nil && data.Get("type").Str() != name:
		data = slices.Concat([]byte(`{"type":"error","error":`), data, []byte("}"))
	case data.Get("type") == nil && rawjson.IsObject(data):
		data = rawjson.AppendMerged(nil, rawjson.Object{rawjson.Text("type", name)}.Raw(), data)
		r.Repairs |= repair.Framing
	}
	r.name = r.name[:0]
	if data.Kind() != 0 {
		r.events, r.hadEvent = append(r.events, data), true
	}
}
