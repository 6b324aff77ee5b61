package delta

import (
	"slices"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// endWithoutTerminal completes only what is plainly whole. sentinel means that
// the stream has ended with [DONE], and not merely stopped.
func (s *Stream) endWithoutTerminal(sentinel bool) {
	pending := s.pending()
	hasOutput := len(s.finished) > 0 || slices.ContainsFunc(pending, func(src *source) bool { return src.shown || src.ready })
	if !s.sawEvent {
		s.failBy(failure.Newf(failure.Cut, "The upstream sent no Responses events.").With(wire.HintUpstreamAPI))
		return
	}
	if !hasOutput || !sentinel && s.stoppedMidway() {
		s.failCut("The upstream's stream ended before the response was finished.")
		return
	}
	s.repairs |= repair.MissingTerminal
	s.complete(false)
}

// stoppedMidway reports whether an item is unfinished, or reasoning still lacks its answer.
func (s *Stream) stoppedMidway() bool {
	latest := s.sources.latest
	return latest.kind == wire.Reasoning || !latest.done || slices.ContainsFunc(s.pending(), func(src *source) bool { return !src.done })
}

// pending returns the sources that are open or in line.
func (s *Stream) pending() []*source {
	if s.open == nil {
		return s.queue
	}
	return append([]*source{s.open.src}, s.queue...)
}

// complete finishes every item, unless something is missing.
func (s *Stream) complete(upstreamSaysComplete bool) {
	if latest := s.sources.latest; latest != nil && latest.kind == wire.Message && latest.cut {
		s.stopShort(tokenLimit) // The answer itself says that it was cut.
		return
	}
	if !s.releaseHeld() {
		return
	}
	isHalfACall := func(src *source) bool {
		// A call that is done with no arguments at all may well take none.
		return src.isCall() && !src.isEmpty() && !src.isRepeat() && !src.isRunnable(upstreamSaysComplete || src.done && len(src.text()) == 0)
	}
	// A nameless call is dropped beside other output, but alone it is a lost answer.
	onlyNamelessCalls := !s.hasAnswer() && slices.ContainsFunc(s.sources.all, (*source).isTool)
	if onlyNamelessCalls || slices.ContainsFunc(s.pending(), isHalfACall) {
		s.failCut("The upstream's stream ended in the middle of a tool call.")
		return
	}
	s.outcome.Status = wire.Completed
	s.flush(func(*source) bool { return true })
}

// stopShort ends at a limit: text is closed and kept, and half a call is not.
func (s *Stream) stopShort(reason string) {
	if s.releaseHeld() {
		s.outcome.Status, s.outcome.IncompleteDetails = wire.Incomplete, &wire.IncompleteDetails{Reason: reason}
		s.flush(func(src *source) bool { return !src.isCall() || src.isRunnable(false) })
	}
}

// releaseHeld puts in line whatever was waiting for more from the upstream. If
// damage was never made up for, it fails the response instead and returns false.
func (s *Stream) releaseHeld() bool {
	if s.hasDamage() {
		s.failCut("The upstream sent a damaged event, so a part of the response may be missing.")
		return false
	}
	s.ending = true
	for _, src := range s.sources.all {
		s.flushThought(src)
		if !src.isSettledCall() {
			s.mendArguments(src)
		}
		s.enqueue(src)
	}
	s.settleEmptySources()
	return true
}

// hasAnswer reports whether there is a message or a call that is not empty.
func (s *Stream) hasAnswer() bool {
	return slices.ContainsFunc(s.sources.all, func(src *source) bool { return (src.kind == wire.Message || src.isCall()) && !src.isEmpty() })
}

// settleEmptySources notes the empty sources that get no item. White space is
// kept after all if it is the only answer that there is.
func (s *Stream) settleEmptySources() {
	hasAnswer := s.hasAnswer()
	for _, src := range s.sources.all {
		hasWhiteSpace := src.kind == wire.Message && src.hasUnsent()
		switch {
		case !src.isEmpty():
		case src.isTool():
			s.repairs |= repair.NamelessCall
		case !hasWhiteSpace:
		case hasAnswer:
			s.repairs |= repair.BlankMessage
		default:
			src.keptBlank = true
		}
	}
}

// flush finishes the open item and those in line, as far as they are worth keeping.
func (s *Stream) flush(keep func(*source) bool) {
	s.sendLead()
	s.queue = slices.DeleteFunc(s.queue, func(src *source) bool { return src.isEmpty() || !keep(src) })
	for s.open != nil || len(s.queue) > 0 {
		if s.open == nil {
			s.openNext()
			continue
		}
		src := s.open.src
		if !src.raisedToOtherType && !keep(src) {
			return // Half a call stays open, so nothing can follow it.
		}
		s.emitReceived()
		status := wire.Completed
		if !src.done && src.isText() && len(s.queue) == 0 {
			status = s.outcome.Status // The last text is the one that a limit has cut.
		}
		if !src.done && s.outcome.Status == wire.Completed {
			s.repairs |= repair.MissingDone
		}
		s.closeItem(status)
	}
}
