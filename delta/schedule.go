package delta

import (
	"slices"

	"github.com/statefuld/statefuld/internal/wire"
)

// One item is open at a time, and the other sources wait in a queue, in the order
// in which they began. A text gives way as soon as another source has something
// to show, and what comes for it later goes in a continuation. A call never gives way.

// enqueue puts a source in line if it has, or may come to have, something to show.
func (s *Stream) enqueue(src *source) {
	if s.open != nil && s.open.src == src {
		return
	}
	if src.shown && (!src.isText() || !src.hasUnsent()) {
		return
	}
	if src.isText() && src.repeat.of != nil && !src.done && !s.ending {
		return // It may be a repeat. It waits outside the queue, where it holds nothing up.
	}
	if !src.queued {
		at := len(s.queue)
		if src.thoughtOf != nil && src.thoughtOf.queued {
			at = slices.Index(s.queue, src.thoughtOf)
		}
		src.queued, s.queue = true, slices.Insert(s.queue, at, src)
	}
	if !src.ready && !src.isEmpty() && (src.done || src.hasUnsent()) {
		src.ready = true
		s.ready++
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

// advance sends all that can be sent. streaming is the source that has just had
// a delta, if any.
func (s *Stream) advance(streaming *source) {
	for {
		if s.open != nil {
			s.emitReceived()
			if !s.mayClose(s.open.src, streaming) {
				return
			}
			s.closeItem(wire.Completed)
		}
		if len(s.queue) == 0 || !s.mayOpen(s.queue[0], streaming) {
			return
		}
		s.openNext()
	}
}

// isOvertakenBy reports whether the upstream has gone on to stream another item.
func (src *source) isOvertakenBy(streaming *source) bool { return streaming != nil && streaming != src }

// needsNoMore reports whether a call has nothing left to wait for. A done call
// with no usable arguments may get them from the terminal event, unless deltas
// for another item show that this upstream does stream what it has.
func (src *source) needsNoMore(streaming *source) bool {
	return src.done && !src.cut && (!src.awaitingArguments || src.isOvertakenBy(streaming))
}

func (s *Stream) mayClose(src, streaming *source) bool {
	if src.damaged || src.thoughtOf != nil && src.thoughtOf.damaged {
		return false // Its whole form could not correct it once it was closed.
	}
	switch {
	case src.isCall():
		return src.needsNoMore(streaming)
	case src.isText():
		return src.done || s.ready > 0
	}
	return src.done || src.isOvertakenBy(streaming)
}

func (s *Stream) mayOpen(src, streaming *source) bool {
	switch {
	case src.isEmpty(): // It only holds its place, until another source needs it. If damage has emptied it, it keeps the place.
		return !src.damaged && (s.ready > 0 || src.done)
	case src.mayBeRepeat():
		return src.done
	case !src.isCall():
		return true
	case !src.isTool(), s.isRaisedWhole(src): // It is sent whole.
		return !src.damaged && src.needsNoMore(streaming)
	}
	return src.name != "" && !src.cut && (src.callID != "" || src.done || src.streamed)
}

// openNext takes the first source from the queue, and opens an item if it needs one.
func (s *Stream) openNext() {
	src := s.dequeue()
	switch {
	case src.isEmpty():
	case src.isRepeat():
		src.dropRepeat()
	case s.isRaisedWhole(src):
		s.openRaised(src)
	default:
		src.repeat.of = nil
		s.openItem(src)
	}
}
