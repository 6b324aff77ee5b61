package delta

import (
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// take handles a streamed event that is about one item.
func (s *Stream) take(e *event) {
	known := len(s.sources.all)
	src := s.sources.sourceOf(e)
	if len(s.sources.all) > known {
		s.inheritDamage(src, e)
	}
	if e.item != nil {
		s.takeItem(src, e)
		s.advance(nil)
	} else {
		s.takeText(src, e)
	}
}

// takeText handles an event that is about one text of a source.
func (s *Stream) takeText(src *source, e *event) {
	if src.isCall() && src.done && !src.awaitingArguments {
		s.repairs |= repair.RepeatedEvent
		return
	}
	if src.isCall() && !src.isTool() {
		// These are deltas for a kind of call that we do not stream. Ignore them: its done event will carry all of it.
		s.repairs |= repair.RenamedEvent
		return
	}
	if e.verb == textDelta && src.damaged {
		src.skipDelta(e)
		s.enqueue(src)
		return
	}
	t := s.textFor(src, e)
	if e.verb == textDelta {
		s.takeDelta(src, t, e)
		s.startRun(t, e)
		return
	}
	s.takeBoundary(src, t, e)
	src.compareWithOriginal()
	s.enqueue(src)
	s.advance(nil)
}

// textFor notes what any event about a text shows of its source, and returns that text.
func (s *Stream) textFor(src *source, e *event) *text {
	if e.kind != src.kind {
		s.repairs |= repair.RenamedEvent
		e.channel = src.ownChannel()
	}
	if !src.announced {
		s.repairs |= repair.MissingAdded
	}
	s.noteEarlierReasoning(src)
	src.takeNames(e)
	src.streamed = src.streamed || e.verb != partAdded
	return src.textAt(e)
}

func (s *Stream) takeDelta(src *source, t *text, e *event) {
	src.resumed = src.done
	src.hadReasoningDeltas = src.hadReasoningDeltas || e.kind == wire.Reasoning
	delta := src.decode(t, e.text)
	if t.mayStartWithThought() {
		delta = s.streamThought(src, delta)
	} else {
		s.flushThought(src)
	}
	src.takeLogprobs(t, e.logprobs, delta)
	s.stream(src, t, delta)
}

// stream adds a delta to a text, and sends it on as soon as the text has its turn.
func (s *Stream) stream(src *source, t *text, delta []byte) {
	src.receive(t, delta)
	if t.part != nil {
		s.emitDelta(t.part, t.received) // Nearly every event ends here.
		return
	}
	s.enqueue(src)
	s.advance(src)
}

// takeBoundary takes an event that opens or closes one text.
func (s *Stream) takeBoundary(src *source, t *text, e *event) {
	src.setExtra(t, e.extra)
	whole := textOf(e.text)
	if t.mayStartWithThought() {
		whole = s.claimThought(src, whole)
	}
	if e.verb == partAdded {
		t.announced = true
		src.prefill(t, whole)
		return
	}
	src.dropHalfTag(textOf(e.text))
	if len(src.texts) == 1 {
		src.recover(textOf(e.text))
	}
	t.closed = true
	src.claim(t, whole)
	src.claimLogprobs(t, e.logprobs)
}
