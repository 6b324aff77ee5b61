package endpoint

import (
	"errors"
	"io"
	"time"

	"github.com/statefuld/statefuld/internal/sse"
)

// Events is a reply that is read as an event stream. It is for one goroutine,
// and must be closed.
type Events struct {
	exchange *exchange
	reader   *sse.Reader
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

// waitAtMost shortens the silence after which Next fails. It can never be
// longer than the endpoint's idle timeout.
func (s *Events) waitAtMost(silence time.Duration) {
	s.exchange.patience = min(silence, s.exchange.endpoint.IdleTimeout)
}

// Close ends the call, without waiting for the upstream.
func (s *Events) Close() { s.exchange.close() }
