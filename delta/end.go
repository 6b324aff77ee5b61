package delta

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// Result is how a response ended.
type Result struct {
	Status string // "completed", "incomplete" or "failed"
	Output []Item // the finished items

	// For a failed response: the error's code, and its message in the upstream's own words.
	Code, Message string
	// Err is the same failure in full, if the upstream's stream is what failed.
	// It is nil after [Stream.Fail].
	Err error

	// Outcome is a JSON object with the fields of the response that tell how it
	// ended: status, completed_at, incomplete_details, error and usage.
	Outcome []byte

	// Repairs names the kinds of fault that the upstream's stream had.
	Repairs []string
}

// Item is a finished output item.
type Item struct {
	JSON       []byte
	UpstreamID string // the id that the upstream knows it by, if any
}

// End says that the upstream's stream has ended cleanly, and returns the last
// events before the terminal one. Use [Stream.Fail] for a stream that broke.
func (s *Stream) End() [][]byte {
	s.begin()
	if !s.Done() {
		s.endWithoutTerminal(false)
	}
	return s.out
}

// Fail ends the response as failed, even if it had ended otherwise. The open
// item is never finished.
func (s *Stream) Fail(code, message string) {
	s.outcome = wire.Outcome{Status: wire.Failed, Error: &wire.Failure{Code: code, Message: message}, Usage: s.outcome.Usage}
	s.failure = nil
}

// Interrupt ends a running response as incomplete, with the items finished so far.
func (s *Stream) Interrupt() {
	if !s.Done() {
		s.outcome = wire.Outcome{Status: wire.Incomplete, IncompleteDetails: &wire.IncompleteDetails{Reason: "interrupted"}}
	}
}

// Result returns how the response ended at the given time. Call it once the
// stream is done.
func (s *Stream) Result(at time.Time) Result {
	r := Result{Status: s.outcome.Status, Outcome: rawjson.Marshal(s.outcomeAt(at)), Repairs: s.repairs.Names()}
	if e := s.outcome.Error; e != nil {
		r.Code, r.Message = e.Code, e.Message
	}
	if s.failure != nil {
		r.Err = s.failure
	}
	for _, it := range s.finished {
		out := Item{JSON: it.render(false)}
		if !it.further {
			out.UpstreamID = it.src.id
		}
		r.Output = append(r.Output, out)
	}
	return r
}

// Terminal returns the terminal event, after response.created and
// response.in_progress if nothing has been sent. Call it once, and last. A
// response that has not ended fails.
func (s *Stream) Terminal(at time.Time) [][]byte {
	s.begin()
	if !s.Done() {
		s.failCut("The upstream's stream was abandoned.")
	}
	output := make([][]byte, len(s.finished))
	for i, it := range s.finished {
		output[i] = it.render(false)
	}
	s.emitResponse("response."+s.outcome.Status, s.outcomeAt(at), output)
	return s.out
}

func (s *Stream) outcomeAt(at time.Time) wire.Outcome {
	outcome := s.outcome
	if outcome.Status == wire.Completed {
		outcome.CompletedAt = new(at.Unix())
	}
	return outcome
}

// failBy ends the response with a failure of the upstream's.
func (s *Stream) failBy(f *failure.Upstream) {
	e := f.ForClient()
	s.Fail(e.Code, e.Message)
	s.failure = f
}

func (s *Stream) failCut(message string) { s.failBy(failure.Newf(failure.Cut, "%s", message)) }

func (s *Stream) failAsUpstream(data []byte) { s.failBy(failure.Read(0, data)) }

// endAsUpstream takes a terminal event. Where its name and its status differ, the worse holds.
func (s *Stream) endAsUpstream(e *event, data []byte) {
	usage, regular := wire.ReadUsage(e.response.Get("usage").Or(e.raw.Get("usage")))
	if s.outcome.Usage = usage; !regular {
		s.repairs |= repair.IrregularUsage
	}
	said := []string{strings.TrimPrefix(e.name, "response."), e.response.Get("status").Str()}
	switch {
	case slices.Contains(said, wire.Failed) || failure.InField(e.response.Get("error")):
		s.failAsUpstream(rawjson.Object{rawjson.Field("response", e.response.Or(data))}.Raw())
	case slices.Contains(said, wire.Cancelled) || e.name == "" && (said[1] == wire.InProgress || said[1] == wire.Queued):
		s.failCut("The upstream did not finish the response.")
	case slices.Contains(said, wire.Incomplete):
		s.takeOutput(e.response.Get("output"), false)
		s.stopShort(cmp.Or(e.response.Get("incomplete_details", "reason").Str(), "max_output_tokens"))
	default:
		s.takeOutput(e.response.Get("output"), true)
		s.complete(true)
	}
}

// takeOutput learns from the items of a terminal event.
func (s *Stream) takeOutput(list rawjson.Value, completed bool) {
	var output []*event
	for raw := range list.Elements() {
		e := &event{clues: clues{index: len(output)}, part: -1}
		if e.readItem(listed, raw); e.item != nil && len(output) < wire.MaxItems {
			output, s.repairs = append(output, e), s.repairs|e.repairs
		}
	}
	if s.torn = s.torn && len(output) == 0; len(output) == 0 && s.items.latest != nil {
		s.repairs |= repair.ThinTerminal
	}
	regrouped := map[string]bool{}
	for _, kind := range []string{wire.Message, wire.Reasoning} {
		regrouped[kind] = s.items.regrouped(kind, output)
	}
	for i, src := range s.items.list(output) {
		e := output[i]
		if regrouped[e.kind] {
			if e.item.claims = nil; src == nil {
				continue
			}
		}
		if src == nil {
			src = s.items.create(e)
		}
		src.take(e)
		if !src.done && (completed || e.item.status == wire.Completed) {
			src.done, s.repairs = true, s.repairs|repair.MissingDone
		}
		s.enqueue(src)
	}
	// A message that was empty until now takes its old place.
	slices.SortFunc(s.queue, func(a, b *source) int { return a.serial - b.serial })
}

// endWithoutTerminal completes only what is plainly whole.
func (s *Stream) endWithoutTerminal(sentinel bool) {
	pending := s.pending()
	switch {
	case !s.heard:
		s.failBy(failure.Newf(failure.Cut, "The upstream sent no Responses events.").With(wire.HintUpstreamAPI))
	case len(s.finished) == 0 && !slices.ContainsFunc(pending, func(src *source) bool { return src.shown || src.ready }),
		!sentinel && (s.items.latest.kind == wire.Reasoning || slices.ContainsFunc(pending, func(src *source) bool { return !src.done })):
		s.failCut("The upstream's stream ended before the response was finished.")
	default:
		s.repairs |= repair.MissingTerminal
		s.complete(false)
	}
}

// pending returns the sources that are open or in line.
func (s *Stream) pending() []*source {
	if s.open == nil {
		return s.queue
	}
	return append([]*source{s.open.src}, s.queue...)
}

// complete finishes every item, unless something is missing. vouched means that
// the upstream has called the response complete.
func (s *Stream) complete(vouched bool) {
	for _, src := range s.pending() {
		if src.isCall() && !src.repeatsTwin() && !src.whole(vouched || src.done && len(src.text()) == 0) {
			s.failCut("The upstream's stream ended in the middle of a tool call.")
			return
		}
	}
	if s.torn {
		s.failCut("The upstream sent a damaged event, so a part of the response may be missing.")
		return
	}
	s.outcome.Status = wire.Completed
	s.flush(func(*source) bool { return true })
}

// stopShort ends at a limit: text is closed and kept, and half a call is not.
func (s *Stream) stopShort(reason string) {
	s.outcome.Status, s.outcome.IncompleteDetails = wire.Incomplete, &wire.IncompleteDetails{Reason: reason}
	s.flush(func(src *source) bool { return !src.isCall() || src.whole(false) })
}

// flush finishes the open item and those in line, as far as they are worth keeping.
func (s *Stream) flush(keep func(*source) bool) {
	for s.open != nil || len(s.queue) > 0 {
		switch {
		case s.open == nil && keep(s.queue[0]):
			s.openNext()
		case s.open == nil:
			s.dequeue()
		case !s.open.src.standsIn && !keep(s.open.src):
			return // it stays open, so nothing can follow it
		default:
			s.emitHeard()
			status := wire.Completed
			if src := s.open.src; !src.done && src.isText() && len(s.queue) == 0 {
				status = s.outcome.Status
			}
			if !s.open.src.done && s.outcome.Status == wire.Completed {
				s.repairs |= repair.MissingDone
			}
			s.closeItem(status)
		}
	}
}
