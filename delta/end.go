package delta

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/finish"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// takeTerminal ends the response as the upstream's terminal event says.
func (s *Stream) takeTerminal(e *event) {
	usage, regular := wire.ReadUsage(e.response.Get("usage").Or(e.raw.Get("usage")))
	s.outcome.Usage, s.outcome.EndTurn = usage, e.endTurn()
	s.served = wire.ReadServed(e.response)
	if !regular {
		s.repairs |= repair.IrregularUsage
	}
	if f := e.failure(); f != nil {
		s.failBy(f)
		return
	}
	reason, word := e.finishReason()
	switch reason {
	case finish.Complete:
		s.takeListing(e.response.Get("output"), true)
		s.complete(true)
	case finish.Overflow:
		s.failBy(failure.Newf(failure.Overflow, "The upstream stopped with the reason %s.", word))
	case finish.Failed:
		s.failCut(fmt.Sprintf("The upstream did not finish the response. It stopped with the reason %s.", word))
	default:
		s.takeListing(e.response.Get("output"), false)
		s.stopShort(e.incompleteReason(reason))
	}
}

// endTurn returns the end_turn of a terminal event, or nil if it has none.
func (e *event) endTurn() *bool {
	switch string(e.response.Get("end_turn")) {
	case "true":
		return new(true)
	case "false":
		return new(false)
	}
	return nil
}

// endings returns the event's name, less its prefix, and its status, in lower case.
func (e *event) endings() []string {
	return []string{strings.TrimPrefix(strings.ToLower(e.name), "response."), strings.ToLower(e.response.Get("status").Str())}
}

// failure returns the failure that a terminal event reports, inside its response
// or beside it, or nil if there is none.
func (e *event) failure() *failure.Upstream {
	status := e.endings()[1]
	isBare, failed := e.name == "", slices.Contains(e.endings(), wire.Failed)
	unfinished := isBare && (status == wire.InProgress || status == wire.Queued)
	failedAndBare := failed && isBare
	switch {
	case failure.InObject(e.raw):
		return failure.Read(0, e.raw)
	case failure.InObject(e.response):
		return failure.Read(0, e.response)
	case failedAndBare:
		// With the bare response for a body, the whole answer would be quoted as the reason.
		return failure.Read(0, rawjson.Object{rawjson.Field("response", e.response)}.Raw())
	case failed:
		return failure.Read(0, e.raw)
	case unfinished:
		return failure.Newf(failure.Cut, "The upstream did not finish the response.")
	}
	return nil
}

// finishReason returns why a terminal event says that the answer ended, and the
// word that says so. An event can say it in several places, and the worst holds.
func (e *event) finishReason() (worst finish.Reason, word string) {
	words := e.endings()
	for _, holder := range []rawjson.Value{e.response, e.raw} {
		words = append(words, holder.Get("finish_reason").Str(), holder.Get("stop_reason").Str())
	}
	// Where the status is "incomplete", an upstream's failure is only the detail of it.
	detail := e.incompleteDetail()
	if finish.Read(detail) != finish.Failed || !slices.Contains(words, wire.Incomplete) {
		words = append(words, detail)
	}
	for _, w := range words {
		if reason := finish.Read(w); reason > worst {
			worst, word = reason, w
		}
	}
	return worst, word
}

func (e *event) incompleteDetail() string {
	details := e.response.Get("incomplete_details")
	return details.Get("reason").Or(details).Str()
}

// incompleteReason returns OpenAI's word for why the answer stopped short. A
// reason for which OpenAI has no word is passed on.
func (e *event) incompleteReason(reason finish.Reason) string {
	if reason == finish.Filtered {
		return "content_filter"
	}
	if finish.Read(e.incompleteDetail()) == finish.TokenLimit {
		return tokenLimit
	}
	return cmp.Or(e.incompleteDetail(), tokenLimit)
}

const tokenLimit = "max_output_tokens"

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
