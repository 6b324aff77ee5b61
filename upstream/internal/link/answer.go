package link

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/trace"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// On a socket, some refusals come as response.created and then at once response.failed.
// Waiting this long for the second lets them reach a client over HTTP as a status.
// The wait ends at the first output. It is a variable so that tests can lengthen it.
var refusalGrace = 50 * time.Millisecond

const (
	maxIDLength = 256
	maxPrelude  = 256 // events that are held while nothing has been accepted
)

// A source has the events of one reply. It is what the pool lends, or a [flight].
type source interface {
	Next(context.Context) ([][]byte, error)
	// Release is for a reply that has come whole, and Close for any other.
	Release()
	Close()
	ID() uint64
	reachesStatefuld() bool
}

// An answer is the far side's reply to one frame. It is for one goroutine.
type answer struct {
	ctx        context.Context // the call's, which ends the reads of its answer
	conn       source
	scrub      func(string) string
	tap        *trace.Tap // may be nil
	askedModel string
	remember   func(output []rawjson.Value) // is called when the response completes; may be nil

	held    [][]byte // events that were read before the caller asked for them
	failure error    // comes after them
	items   []rawjson.Value
	relayed endpoint.Relayed

	hasBegun, hasOutput, hasEnded bool
	isReusable                    bool        // nothing more of this reply can come on the socket
	completed                     farResponse // zero unless the response has completed
}

// awaitAcceptance reads until it is clear that the far side has taken the request, or has not.
func (a *answer) awaitAcceptance() error {
	if err := a.readUntil(func() bool { return a.hasBegun || a.hasOutput || a.hasEnded }); err != nil {
		return err
	}
	grace, cancel := context.WithTimeout(a.ctx, refusalGrace)
	defer cancel()
	for !a.hasOutput && !a.hasEnded && grace.Err() == nil {
		if err := a.hold(grace); err != nil && grace.Err() == nil {
			return err
		}
	}
	return a.refusal()
}

func (a *answer) readUntil(isEnough func() bool) error {
	for !isEnough() {
		if err := a.hold(a.ctx); err != nil {
			return err
		}
	}
	return a.refusal()
}

// refusal returns the reply's failure, unless there is output to hand on before it.
func (a *answer) refusal() error {
	if a.hasOutput {
		return nil
	}
	return a.failure
}

// hold reads events, and keeps them for Next.
func (a *answer) hold(ctx context.Context) error {
	if len(a.held) > maxPrelude {
		return failure.Newf(failure.Broken, "The upstream sent more than %d events and began no answer.", maxPrelude)
	}
	events, err := a.read(ctx)
	for _, event := range events {
		a.held = append(a.held, bytes.Clone(event))
	}
	return err
}

func (a *answer) Next() ([][]byte, error) {
	for len(a.held) == 0 && !a.hasEnded {
		if events, err := a.read(a.ctx); len(events) > 0 || err != nil {
			return events, err
		}
	}
	held := a.held
	a.held = nil
	switch {
	case len(held) > 0:
		return held, nil
	case a.failure != nil:
		return nil, a.failure
	}
	return nil, io.EOF
}

// read returns the events that have arrived, up to the reply's end. A failure is kept out of them.
func (a *answer) read(ctx context.Context) ([][]byte, error) {
	events, err := a.conn.Next(ctx)
	a.tap.HearEvents(events)
	for i, event := range events {
		a.see(event)
		if !a.hasEnded {
			continue
		}
		if a.failure == nil {
			i++
		}
		return events[:i], nil
	}
	return events, err
}

// isLost reports whether a socket has gone, or says that it is about to. Another may work.
func isLost(err error) bool {
	f, failed := errors.AsType[*failure.Upstream](err)
	return errors.Is(err, errLost) || failed && (f.Code == wire.ShuttingDown().Code || f.Code == "websocket_connection_limit_reached")
}

// A relay is an answer as the link's caller sees it.
type relay struct {
	endpoint.Answer
	from *answer
}

func (r relay) Relayed() endpoint.Relayed { return r.from.relayed }

// Close hangs up on a reply that has not ended, which ends its call to the model.
func (a *answer) Close() {
	switch {
	case a.conn == nil:
	case a.isReusable:
		a.conn.Release()
	default:
		a.conn.Close()
	}
	a.conn = nil
}
