package delta

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// One item is open at a time. Sources wait in a queue, in the order in which
// they began. Text gives way as soon as another source has something to show,
// and what comes for it later becomes a further item. A call never gives way.

// enqueue puts a source in line if it has, or may come to have, something to show.
func (s *Stream) enqueue(src *source) {
	if s.open != nil && s.open.src == src || src.shown && (!src.isText() || !src.unsent()) {
		return
	}
	if !src.queued {
		src.queued, s.queue = true, append(s.queue, src)
	}
	if !src.ready && (src.unsent() || src.done && src.kind != wire.Message) {
		src.ready = true
		s.ready++
	}
}

// advance sends all that can be sent. speaker is the source that has just had
// a delta, if any.
func (s *Stream) advance(speaker *source) {
	for {
		if s.open != nil {
			s.emitHeard()
			if !s.mayClose(s.open.src, speaker) {
				return
			}
			s.closeItem(wire.Completed)
		}
		if len(s.queue) == 0 || !s.mayOpen(s.queue[0], speaker) {
			return
		}
		s.openNext()
	}
}

// settled reports whether no more should be awaited for a source that is not text.
// A done call without usable arguments may get them from the terminal event,
// unless deltas for another item show that this upstream does stream.
func settled(src, speaker *source) bool {
	return src.done && !src.cut && (!src.hollow || speaker != nil && speaker != src)
}

func (s *Stream) mayClose(src, speaker *source) bool {
	switch {
	case src.isCall():
		return settled(src, speaker)
	case src.isText():
		return src.done || s.ready > 0
	}
	return src.done || speaker != nil && speaker != src
}

func (s *Stream) mayOpen(src, speaker *source) bool {
	switch {
	case src.twin != nil:
		return src.done
	case src.kind == wire.Message: // an empty one only holds its place
		return s.ready > 0 || src.done
	case !src.isCall():
		return true
	case !src.isTool() || s.changesType(src):
		return settled(src, speaker)
	}
	return src.name != "" && !src.cut && (src.callID != "" || src.done || src.streamed)
}

// openNext takes the first source from the queue, and opens an item if it needs one.
func (s *Stream) openNext() {
	src := s.dequeue()
	switch {
	case src.repeatsTwin():
		src.shown, src.opaqueSent = true, len(src.opaque)
		for _, t := range src.texts {
			t.sent = len(t.body)
		}
		s.repairs |= repair.RepeatedEvent
	case src.kind == wire.Message && !src.unsent():
	case s.changesType(src):
		src.shown, src.done, src.hollow = true, true, false
		s.openItem(s.raisedWhole(src))
	default:
		s.openItem(src)
	}
}

func (s *Stream) dequeue() *source {
	src := s.queue[0]
	s.queue = s.queue[1:]
	if src.ready {
		s.ready--
	}
	src.queued, src.ready = false, false
	return src
}

// raise asks what the client should see of a function call with these arguments.
func (s *Stream) raise(src *source, arguments []byte) *snapshot {
	if s.opts.Raise == nil || src.kind != wire.FunctionCall {
		return nil
	}
	call := rawjson.Object{rawjson.Text("type", src.kind), rawjson.Text("name", src.name), rawjson.Field("arguments", rawjson.Quote(arguments))}
	return readSnapshot(s.opts.Raise(call.Raw()))
}

func (s *Stream) changesType(src *source) bool {
	if src.raised == nil && src.name != "" {
		src.raised = s.raise(src, nil)
	}
	return src.raised != nil && src.raised.kind != src.kind
}

// raisedWhole returns a done source that stands in for a call of another type.
func (s *Stream) raisedWhole(src *source) *source {
	raised := s.raise(src, src.text())
	standIn := &source{notes: &notes{}, kind: raised.kind, callID: src.callID, name: raised.name, fields: raised.fields, done: true}
	for _, c := range raised.claims {
		t := standIn.newText(c.channel)
		t.body, t.heard = bytes.Clone(c.text), len(c.text)
	}
	standIn.standsIn = true
	return standIn
}
