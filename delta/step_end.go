package delta

import (
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// The reasons for which a response is incomplete, in OpenAI's words.
const tokenLimit, contentFilter = "max_output_tokens", "content_filter"

// An Ending is what an API says at the end of an answer.
type Ending struct {
	// Reason is why the model stopped, in the vendor's word, and Field is where that stood.
	// Reason is empty if the stream ended in good order and gave none.
	Field, Reason string
	Usage         *wire.Usage
	Served        rawjson.Object // service_tier and the like
}

// Finish ends the answer as the upstream's reason says, and closes what is still open. A
// call that may have been cut is closed only if its arguments show that it is whole.
func (s *Step) Finish(e Ending) {
	if s.Done() {
		return
	}
	s.outcome.Usage, s.served = e.Usage, wire.ReadServed(e.Served.Raw())
	switch reason := wire.ReadFinish(e.Reason); reason {
	case wire.FinishComplete:
		s.finishComplete(e.Reason != "")
	case wire.FinishTokenLimit:
		s.finishShort(tokenLimit)
	case wire.FinishFiltered:
		s.finishShort(contentFilter)
	case wire.FinishOverflow:
		s.Fail(failure.Newf(failure.Overflow, "The upstream stopped with %s %s.", e.Field, e.Reason))
	case wire.FinishFailed:
		// The reason may tell what kind of failure it is, as DeepSeek's insufficient_system_resource does.
		s.Fail(failure.Read(0, fmt.Appendf(nil, "The upstream stopped with %s %s.", e.Field, e.Reason)))
	}
	s.checkSize()
}

// finishComplete is also for an answer with no reason for its end. There, half a call
// or no output at all means that it was cut.
func (s *Step) finishComplete(upstreamSaysComplete bool) {
	s.EndText()
	s.placeCitations()
	allWhole := s.closeCalls(upstreamSaysComplete)
	if !upstreamSaysComplete {
		s.repairs |= repair.MissingTerminal
		hasOutput := slices.ContainsFunc(s.outputs, func(out *Output) bool { return out.done })
		if !allWhole || !hasOutput {
			s.Cut()
		}
	}
	if !s.Done() {
		s.complete(true)
	}
}

func (s *Step) finishShort(reason string) {
	s.EndThought()
	s.placeCitations()
	s.closeCalls(false)
	if !s.Done() {
		s.stopShort(reason)
	}
}

// closeCalls closes the calls that are whole, and reports whether they all are.
func (s *Step) closeCalls(upstreamSaysComplete bool) (allWhole bool) {
	allWhole = true
	for _, out := range s.outputs {
		switch {
		case !out.isTool() || out.done:
		case upstreamSaysComplete || out.isEmpty() || isWholeJSON(out.unrepeated()):
			out.Close()
		default:
			allWhole = false
		}
	}
	return allWhole
}

// Cut fails an answer whose stream has ended too soon.
func (s *Step) Cut() { s.failCut("The upstream's stream ended before the response was finished.") }

func (s *Step) failCut(message string) { s.Fail(failure.Newf(failure.Cut, "%s", message)) }

// Fail ends the answer as failed, even if it had ended otherwise. The open item is never finished.
func (s *Step) Fail(f *failure.Upstream) {
	if s.endedBySteer() {
		return // The fault is in a part of the stream that nobody wants.
	}
	s.outcome, s.failure = failedBy(f, s.outcome.Usage), f
	s.end(wire.Failed)
}

func failedBy(f *failure.Upstream, usage *wire.Usage) wire.Outcome {
	e := f.ForClient()
	return wire.Outcome{Status: wire.Failed, Error: &wire.Failure{Code: e.Code, Message: e.Message}, Usage: usage}
}

func (s *Step) end(status string) {
	s.outcome.Status = status
	if !s.retired {
		s.w.SetServed(s.served)
	}
}

// complete finishes every item, unless something is missing.
func (s *Step) complete(upstreamSaysComplete bool) {
	s.takeWrittenCalls()
	s.releaseHeld()
	isHalfACall := func(out *Output) bool {
		// A call that is done with no arguments at all may well take none.
		return out.isCall() && !out.isEmpty() && !out.isRepeat() && !out.isRunnable(upstreamSaysComplete || out.done && len(out.Text()) == 0)
	}
	// A nameless call is dropped beside other output, but alone it is a lost answer.
	onlyNamelessCalls := !s.hasAnswer() && slices.ContainsFunc(s.outputs, (*Output).isTool)
	if onlyNamelessCalls || slices.ContainsFunc(s.pending(), isHalfACall) {
		s.failCut("The upstream's stream ended in the middle of a tool call.")
		return
	}
	s.end(wire.Completed)
	s.flush(func(*Output) bool { return true })
}

// stopShort ends at a limit: text is closed and kept, and half a call is not.
func (s *Step) stopShort(reason string) {
	s.releaseHeld()
	s.end(wire.Incomplete)
	s.outcome.IncompleteDetails = &wire.IncompleteDetails{Reason: reason}
	s.flush(func(out *Output) bool { return !out.isCall() || out.isRunnable(false) })
}

// releaseHeld puts in line whatever was waiting for more from the upstream.
func (s *Step) releaseHeld() {
	s.ending = true
	for _, out := range s.outputs {
		out.flushThought()
		if !out.isSettledCall() {
			out.mendArguments()
		}
		out.enqueue()
	}
	s.settleEmptyOutputs()
}

// hasAnswer reports whether there is a message or a call that is not empty.
func (s *Step) hasAnswer() bool {
	return slices.ContainsFunc(s.outputs, func(out *Output) bool { return (out.kind == wire.Message || out.isCall()) && !out.isEmpty() })
}

// settleEmptyOutputs notes the empty outputs that get no item. White space is
// kept after all if it is the only answer that there is.
func (s *Step) settleEmptyOutputs() {
	hasAnswer := s.hasAnswer()
	for _, out := range s.outputs {
		hasWhiteSpace := out.kind == wire.Message && out.hasUnsent()
		switch {
		case !out.isEmpty():
		case out.isTool():
			s.repairs |= repair.NamelessCall
		case !hasWhiteSpace:
		case hasAnswer:
			s.repairs |= repair.BlankMessage
		default:
			out.keptBlank = true
		}
	}
}

// flush finishes the open item and those in line, as far as they are worth keeping.
func (s *Step) flush(keep func(*Output) bool) {
	s.queue = slices.DeleteFunc(s.queue, func(out *Output) bool { return out.isEmpty() || !keep(out) })
	for s.w.open != nil || len(s.queue) > 0 {
		if s.w.open == nil {
			if s.withholds(s.queue[0]) {
				return
			}
			s.openNext()
			continue
		}
		out := s.w.open.output
		if !out.raisedToOtherType && !keep(out) {
			return // Half a call stays open, so nothing can follow it.
		}
		s.emitReceived()
		status := wire.Completed
		if !out.done && out.isText() && len(s.queue) == 0 {
			status = s.outcome.Status // The last text is the one that a limit has cut.
		}
		if !out.done && s.outcome.Status == wire.Completed {
			s.repairs |= repair.MissingDone
		}
		s.closeItem(status)
	}
}
