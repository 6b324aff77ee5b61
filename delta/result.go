package delta

import (
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Result is how a response ended.
type Result struct {
	Status string      // "completed", "incomplete" or "failed"
	Output []wire.Item // the finished items

	// For a failed response: the error's code, and its message in the upstream's own words.
	Code, Message string
	// Err is the same failure in full, if the upstream's stream is what failed.
	// It is nil after [Stream.Fail].
	Err error

	// Outcome is a JSON object with the fields of the response that tell how it
	// ended: status, completed_at, incomplete_details, error, usage and any end_turn.
	// It also has what the upstream says of its serving, such as its service_tier.
	Outcome []byte

	// Repairs names the kinds of fault that the upstream's stream had.
	Repairs []string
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
	outcome := rawjson.AppendMerged(nil, rawjson.Marshal(s.outcomeAt(at)), s.served.Raw())
	r := Result{Status: s.outcome.Status, Outcome: outcome, Repairs: s.repairs.Names()}
	if e := s.outcome.Error; e != nil {
		r.Code, r.Message = e.Code, e.Message
	}
	if s.failure != nil {
		r.Err = s.failure
	}
	for _, it := range s.finished {
		out := wire.Item{JSON: it.render(false)}
		if !it.isContinuation && it.origin == "" {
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
