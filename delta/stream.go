package delta

import (
	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

// Stream repairs one response from one Responses stream: it is a [Writer], a [Step] and a
// [Repairer] together. Feed it with [Stream.Push] until it is [Stream.Done], or end it in
// another way; then send [Stream.Terminal].
//
// The events that a method returns are JSON objects on one line, and are valid
// until the next call. A Stream is not safe for concurrent use.
type Stream struct {
	writer   *Writer
	step     *Step
	repairer *Repairer
}

// New returns a Stream for one response.
func New(o Options) *Stream { return newStream(o, StepOptions{}) }

func newStream(o Options, forStep StepOptions) *Stream {
	w := NewWriter(o)
	step := w.Step(forStep)
	return &Stream{writer: w, step: step, repairer: NewRepairer(step)}
}

// Push takes upstream events, each the data of one SSE event, and returns the
// events that can be sent now. It never returns the terminal event, so that the
// caller can save the response first. With no events it only starts the stream.
func (s *Stream) Push(events ...[]byte) [][]byte {
	s.writer.Start()
	s.repairer.Push(events...)
	return s.flush()
}

// End says that the upstream's stream has ended cleanly, and returns the last
// events before the terminal one. Use [Stream.Fail] for a stream that broke.
func (s *Stream) End() [][]byte {
	s.writer.Start()
	s.repairer.End()
	return s.flush()
}

func (s *Stream) flush() [][]byte {
	if s.Done() {
		s.writer.End(s.step.outcome)
	}
	return s.writer.Flush()
}

// Fail ends the response as failed, even if it had ended otherwise. The open
// item is never finished.
func (s *Stream) Fail(code, message string) {
	s.step.outcome = wire.Outcome{Status: wire.Failed, Error: &wire.Failure{Code: code, Message: message}, Usage: s.step.outcome.Usage}
	s.step.failure = nil
	s.writer.End(s.step.outcome)
}

// Done reports whether the response has ended, and only its terminal event is left.
func (s *Stream) Done() bool { return s.step.Done() }

// Result returns how the response ended at the given time. Call it once the stream is done.
func (s *Stream) Result(at time.Time) Result {
	r := s.writer.Result(at)
	if s.step.failure != nil {
		r.Err = s.step.failure
	}
	return r
}

// Terminal returns the terminal event, after response.created and
// response.in_progress if nothing has been sent. Call it once, and last. A
// response that has not ended fails.
func (s *Stream) Terminal(at time.Time) [][]byte { return s.writer.Terminal(at) }
