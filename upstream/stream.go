package upstream

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/statefuld/statefuld/internal/sse"
	"github.com/statefuld/statefuld/upstream/internal/chat"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// usageWait is how long a finished Chat answer waits for its usage and its end.
const usageWait = 5 * time.Second

// Stream is the answer to a call, as Responses events that may need repair. It
// is for one goroutine, and must be closed.
type Stream struct {
	client   *Client
	exchange *exchange
	events   *sse.Reader
	chat     *chat.Translator // nil for the Responses API
	tools    *lower.Toolset
	sent     int64
}

func (c *Client) newStream(x *exchange, sent int64, tools *lower.Toolset) *Stream {
	s := &Stream{client: c, exchange: x, events: sse.NewReader(x, int(c.opts.MaxEventSize)), tools: tools, sent: sent}
	if c.opts.Chat {
		s.chat = &chat.Translator{Limit: c.opts.MaxEventSize}
	}
	return s
}

// Next waits for an event, and returns all that have arrived. They are valid
// until the next call. At a clean end the error is [io.EOF].
func (s *Stream) Next() ([][]byte, error) {
	for {
		events, err := s.events.Next()
		if s.chat != nil {
			events, err = s.translate(events, err)
		}
		switch {
		case len(events) > 0:
			return events, nil
		case errors.Is(err, io.EOF):
			return nil, io.EOF
		case err != nil:
			return nil, s.client.broken(s.exchange, err)
		}
	}
}

// translate ends a Chat stream well however its connection ends, once the
// upstream has said that the answer is whole.
func (s *Stream) translate(chunks [][]byte, err error) ([][]byte, error) {
	cause := context.Cause(s.exchange.ctx)
	switch {
	case err == nil:
		events := s.chat.Push(chunks)
		if s.exchange.patience = s.client.opts.IdleTimeout; s.chat.Finished() {
			s.exchange.patience = min(s.exchange.patience, usageWait)
		}
		return events, nil
	case errors.Is(err, io.EOF) || s.chat.Finished() && (cause == nil || errors.Is(cause, errSilent)):
		return s.chat.End(), io.EOF
	}
	return nil, err
}

// Raise turns a function call item of the answer into the call of the tool that
// the request offered, which may have had a namespace, or been of another type.
func (s *Stream) Raise(call []byte) []byte { return s.tools.Raise(call) }

// Repairs names the kinds of fault that were mended to get the events so far.
func (s *Stream) Repairs() []string {
	repairs := s.events.Repairs
	if s.chat != nil {
		repairs |= s.chat.Repairs
	}
	return repairs.Names()
}

// Sent returns the size of the request's body.
func (s *Stream) Sent() int64 { return s.sent }

// Close ends the call. It does not wait for the upstream.
func (s *Stream) Close() { s.exchange.close() }
