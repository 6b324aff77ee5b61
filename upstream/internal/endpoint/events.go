package endpoint

import (
	"errors"
	"io"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/sse"
)

// Events is a reply that is read as an event stream. It is for one goroutine,
// and must be closed.
type Events struct {
	exchange *exchange
	reader   *sse.Reader
	progress delta.Progress // of the step that the events go to
}

func newEvents(x *exchange) *Events {
	return &Events{exchange: x, reader: sse.NewReader(x, int(x.endpoint.MaxEventSize))}
}

// Next waits for an event, and returns the data of all that have arrived. They
// are valid until the next call. At a clean end the error is [io.EOF].
func (s *Events) Next() ([][]byte, error) {
	events, err := s.reader.Next()
	switch {
	case err == nil:
		return events, nil
	case errors.Is(err, io.EOF):
		return nil, io.EOF
	}
	return nil, s.exchange.broken(err)
}

// follow sets how long Next will wait, from what a step has made of the events so far.
// mayPause says that the API knows of a reason for silence.
func (s *Events) follow(step *delta.Step, mayPause bool) {
	p := &s.exchange.patience
	if progress := step.Progress(); progress != s.progress {
		s.progress, p.sinceOutput = progress, 0
	}
	p.silence = p.idle
	if p.isMidText = !mayPause && step.IsMidText(); p.isMidText {
		p.allowSilence(midTextSilence)
	}
}

// Close ends the call, without waiting for the upstream.
func (s *Events) Close() { s.exchange.close() }
