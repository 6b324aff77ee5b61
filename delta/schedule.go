package delta

import (
	"slices"

	"github.com/statefuld/statefuld/internal/wire"
)

// One item is open at a time, and the other outputs wait in a queue, in the order
// in which they began. A text gives way as soon as another output has something
// to show, and what comes for it later goes in a continuation. A call never gives way.

// enqueue puts an output in line if it has, or may come to have, something to show.
func (out *Output) enqueue() {
	s := out.step
	if s.w.open != nil && s.w.open.output == out {
		return
	}
	if out.shown && (!out.isText() || !out.hasUnsent()) {
		return
	}
	if out.isText() && out.repeat.of != nil && !out.done && !s.ending {
		return // It may be a repeat. It waits outside the queue, where it holds nothing up.
	}
	if !out.queued {
		at := len(s.queue)
		if out.thoughtOf != nil && out.thoughtOf.queued {
			at = slices.Index(s.queue, out.thoughtOf)
		}
		out.queued, s.queue = true, slices.Insert(s.queue, at, out)
	}
	if !out.ready && !out.isEmpty() && (out.done || out.hasUnsent()) {
		out.ready = true
		s.ready++
	}
}

func (s *Step) dequeue() *Output {
	out := s.queue[0]
	s.queue = s.queue[1:]
	if out.ready {
		s.ready--
	}
	out.queued, out.ready = false, false
	return out
}

// advance sends all that can be sent. streaming is the output that has just had
// a delta, if any.
func (s *Step) advance(streaming *Output) {
	for {
		if s.w.open != nil {
			s.emitReceived()
			if !s.mayClose(s.w.open.output, streaming) {
				return
			}
			s.closeItem(wire.Completed)
		}
		if len(s.queue) == 0 || s.w.steered && s.stopForSteer() || s.awaitsPreface(streaming) || !s.mayOpen(s.queue[0], streaming) {
			return
		}
		s.openNext()
	}
}

// isOvertakenBy reports whether the upstream has gone on to stream another item.
func (out *Output) isOvertakenBy(streaming *Output) bool { return streaming != nil && streaming != out }

// needsNoMore reports whether a call has nothing left to wait for. A done call
// with no usable arguments may get them from the terminal event, unless deltas
// for another item show that this upstream does stream what it has.
func (out *Output) needsNoMore(streaming *Output) bool {
	return out.done && !out.cut && (!out.awaitingArguments || out.isOvertakenBy(streaming))
}

func (s *Step) mayClose(out, streaming *Output) bool {
	if out.damaged || out.thoughtOf != nil && out.thoughtOf.damaged {
		return false // Its whole form could not correct it once it was closed.
	}
	switch {
	case out.isCall():
		return out.needsNoMore(streaming)
	case out.isText():
		return (out.done || s.ready > 0) && !out.holdsMarkup()
	}
	return out.done || out.isOvertakenBy(streaming)
}

func (s *Step) mayOpen(out, streaming *Output) bool {
	switch {
	case out.holdsOnlyMarkup():
		return false
	case out.isEmpty(): // It only holds its place, until another output needs it. If damage has emptied it, it keeps the place.
		return !out.damaged && (s.ready > 0 || out.done)
	case s.withholds(out):
		return false
	case out.mayBeRepeat():
		return out.done
	case !out.isCall():
		return true
	case !out.isTool(), s.isRaisedWhole(out): // It is sent whole.
		return !out.damaged && out.needsNoMore(streaming)
	}
	return out.name != "" && !out.cut && (out.callID != "" || out.done || out.streamed)
}

// openNext takes the first output from the queue, and opens an item if it needs one.
func (s *Step) openNext() {
	out := s.dequeue()
	switch {
	case out.isEmpty():
	case out.isRepeat():
		out.dropRepeat()
	case s.isRaisedWhole(out):
		s.openRaised(out)
	default:
		out.repeat.of = nil
		s.leadWithPreface(out)
		s.openItem(out)
	}
}

// pending returns the outputs that are open or in line.
func (s *Step) pending() []*Output {
	if s.w.open == nil {
		return s.queue
	}
	return append([]*Output{s.w.open.output}, s.queue...)
}
