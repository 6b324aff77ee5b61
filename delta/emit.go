package delta

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// largeEvent is the size from which an event gets memory of its own, which is never used again.
const largeEvent = 256 << 10

// An eventBuffer holds the events that have been written and not yet flushed.
type eventBuffer struct {
	started  bool
	sequence int
	buf      []byte
	events   [][]byte
	hasLarge bool
}

// Flush returns the events that were written since the last Flush, each a JSON object on
// one line. They are valid until the next call on the Writer or its step.
func (w *Writer) Flush() [][]byte {
	events := w.events
	w.buf, w.events = w.buf[:0], w.events[:0]
	if w.hasLarge {
		w.events, w.hasLarge = nil, false // The list must not keep a large event alive.
	}
	return events
}

// withEscapes guesses how much room a text needs as JSON, with the members around it.
func withEscapes(size int) int { return size + size/8 + 256 }

// startEvent opens an event with about size bytes of text at the end of the buffer, and
// returns where. Every event is numbered here.
func (w *Writer) startEvent(name string, size int) int {
	w.Start()
	if size > largeEvent {
		w.buf = make([]byte, 0, withEscapes(size))
	}
	start := len(w.buf)
	w.buf = append(append(append(w.buf, `{"type":"`...), name...), `","sequence_number":`...)
	w.buf = strconv.AppendInt(w.buf, int64(w.sequence), 10)
	w.sequence++
	return start
}

func (w *Writer) endEvent(start int) {
	w.buf = append(w.buf, '}')
	w.events = append(w.events, slices.Clip(w.buf[start:]))
	if len(w.buf)-start > largeEvent {
		w.buf, w.hasLarge = nil, true
	}
}

// emitAt writes an event. at has the members that place it in an item, if it is about one.
func (w *Writer) emitAt(name string, at []byte, members ...rawjson.Member) {
	if w.opts.Silent {
		return
	}
	start := w.startEvent(name, 0)
	w.buf = rawjson.Object(members).AppendMembers(append(w.buf, at...))
	w.endEvent(start)
}

func (w *Writer) emitResponse(name string, outcome wire.Outcome, output []*item) {
	if w.opts.Silent {
		return
	}
	response, size := rawjson.Value(w.opts.Response), 0
	if len(w.served) > 0 {
		response = response.Object().With(w.served...).Raw()
	}
	for _, it := range output {
		size += len(it.json())
	}
	start := w.startEvent(name, len(response)+size)
	w.buf = rawjson.AppendMerged(append(w.buf, `,"response":`...), response, rawjson.Marshal(outcome))
	w.buf = append(w.buf[:len(w.buf)-len("}")], `,"output":[`...)
	for _, it := range output {
		w.buf = append(append(w.buf, it.json()...), ',')
	}
	w.buf = append(bytes.TrimSuffix(w.buf, []byte(",")), "]}"...)
	w.endEvent(start)
}

// emitItem writes the event that opens an item, in which it is empty, or the one that closes it.
func (w *Writer) emitItem(name string, it *item, empty bool) {
	if w.opts.Silent {
		return
	}
	start := w.startEvent(name, it.textSize())
	w.buf = append(strconv.AppendInt(append(w.buf, `,"output_index":`...), int64(it.index), 10), `,"item":`...)
	itemStart := len(w.buf)
	w.buf = it.appendTo(w.buf, empty)
	if !empty {
		// The results and the terminal event need the same bytes, and a large event's are never overwritten.
		it.rendered, it.renderedAt = slices.Clip(w.buf[itemStart:]), it.version()
		if len(it.rendered) <= largeEvent {
			it.rendered = bytes.Clone(it.rendered)
		}
	}
	w.endEvent(start)
}

func (w *Writer) emitPart(name string, p *part) {
	if w.opts.Silent {
		return
	}
	start := w.startEvent(name, len(p.value))
	w.buf = p.appendTo(append(append(w.buf, p.at...), `,"part":`...))
	w.endEvent(start)
}

// emitPartEnd writes the done events of a part of the open item.
func (w *Writer) emitPartEnd(p *part) {
	if w.opts.Silent {
		return
	}
	start := w.startEvent(p.channel.done, len(p.value))
	w.buf = appendText(append(w.buf, p.at...), p.channel.field, p.value)
	switch p.channel {
	case outputText:
		w.buf = append(append(w.buf, `,"logprobs":`...), p.notes(p.text.allLogprobs())...)
	case arguments:
		w.buf = appendText(w.buf, "name", []byte(w.open.name()))
	}
	w.endEvent(start)
	if p.channel.list != "" {
		w.emitPart(p.channel.partDone, p)
	}
}
