package delta

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Steer makes the answer end as incomplete, with the reason "steered", before it goes on to another
// item. The open item is finished first. An answer that has no further item ends as it would have,
// with its usage, and so does one that has made a call.
func (w *Writer) Steer() { w.steered = true }

// StopBetweenItems is for a steered answer whose model is silent, and so shows no further item.
// It ends that answer now if nothing would be left half done, and reports whether it has.
func (w *Writer) StopBetweenItems() bool {
	if len(w.steps) == 0 {
		return false
	}
	s := w.steps[len(w.steps)-1]
	return !s.Done() && w.open == nil && s.stopBefore(nil)
}

// Interject writes an event that is numbered with the response's own, but is about none of its items.
func (w *Writer) Interject(eventType string, fields rawjson.Object) {
	w.emitAt(eventType, nil, fields...)
}

// NextSequenceNumber returns the number that the next event would have.
func (w *Writer) NextSequenceNumber() int { return w.sequence }

func (s *Step) endedBySteer() bool {
	return s.w.steered && s.outcome.IncompleteReason() == wire.Steered
}

// stopForSteer is called when no item is open. It reports whether the answer has been ended.
func (s *Step) stopForSteer() bool {
	if s.endedBySteer() {
		return true
	}
	next := slices.IndexFunc(s.queue, func(out *Output) bool { return !out.isEmpty() && !out.mayBeRepeat() })
	return next >= 0 && s.stopBefore(s.queue[next])
}

// stopBefore ends the answer if that is safe, and reports whether it has. next is nil if no further output is known.
func (s *Step) stopBefore(next *Output) bool {
	if len(s.taken) > 0 || slices.ContainsFunc(s.outputs, (*Output).outlastsSteer) {
		return false
	}
	if n := len(s.items); n > 0 && s.items[n-1].output.mayGoOnIn(next) {
		return false
	}
	// OpenAI refuses reasoning that comes back under its id without the item that followed it.
	for i := len(s.items) - 1; i >= 0 && s.items[i].output.kind == wire.Reasoning; i-- {
		s.items[i].output.id = ""
	}
	s.queue, s.ready = nil, 0
	s.end(wire.Incomplete)
	s.outcome.IncompleteDetails = &wire.IncompleteDetails{Reason: wire.Steered}
	return true
}

// outlastsSteer reports whether the answer must go on for this output's sake.
func (out *Output) outlastsSteer() bool {
	switch {
	case out.isText():
		return out.shown && !out.done // It has only given way, and its last words or its signature are still to come.
	case out.isCall() && out.kind != wire.Compaction:
		return out.shown // The client may be running it, and is owed the calls that go with it.
	}
	return !out.shown || !out.done // The upstream is at work on it already.
}

// mayGoOnIn reports whether the next output, which may be nil, can be a carrier for this one. The results
// of a search are in such an item, and so is a signature that comes after the last word of a message.
func (out *Output) mayGoOnIn(next *Output) bool {
	if out.kind == wire.Message {
		return next != nil && next.kind == wire.Reasoning && next.id == "" && len(next.Text()) == 0
	}
	return !out.isText() && (next == nil || next.kind != wire.Message)
}
