package convert

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
)

// A Translator knows the events of one API. It reads one stream of them, and
// writes Responses events to a [Writer].
type Translator interface {
	// Translate takes the data of one event, which is valid only during the call.
	Translate(data rawjson.Value)

	// Finished reports whether the upstream has said that its answer is over, so
	// that at most its usage is still to come.
	Finished() bool

	// End writes the last events of an answer that is finished.
	End()
}

// A Stream runs a translator over the events of one reply. The events that it
// returns are valid until its next call.
type Stream struct {
	translator Translator
	out        *Writer
	expected   string
}

// NewStream returns a Stream for a translator that writes to out. expected names
// the events that it reads, for the error about a reply that has none.
func NewStream(t Translator, out *Writer, expected string) *Stream {
	return &Stream{translator: t, out: out, expected: expected}
}

// Push takes the data of the upstream's events, and returns Responses events.
func (s *Stream) Push(events [][]byte) [][]byte {
	s.out.reset()
	for _, data := range events {
		if s.out.ended {
			break
		}
		s.translator.Translate(bytes.TrimSpace(data))
		s.out.CheckLimit()
	}
	return s.out.events
}

// End returns the last events, once the upstream's stream has no more.
func (s *Stream) End() [][]byte {
	s.out.reset()
	switch {
	case s.out.ended:
	case s.translator.Finished():
		s.translator.End()
	case s.out.started:
		s.out.FailCut(endedEarly)
	default:
		s.out.FailCut("The upstream sent no " + s.expected + ".")
	}
	return s.out.events
}

// Repairs returns the faults that were mended to get the events so far.
func (s *Stream) Repairs() repair.Set { return s.out.Repairs }
