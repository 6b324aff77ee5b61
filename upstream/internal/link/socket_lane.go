package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wsconn"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// laneBits is how many of the bits of a lane's ID are its number. The others name its socket.
const laneBits = 32

// A lane is what the pool lends for one exchange. A shared socket has many, and any other has one.
// Send, Next and Close may run at the same time, but only one Next at a time. After Release the
// borrower must not use it in any way.
type lane struct {
	socket *socket
	number uint64
	inbox  *inbox

	life context.Context // ends with the socket's at the latest; its cause is why the lane ended
	end  context.CancelCauseFunc

	isLent bool   // guarded by the pool's lock
	thread string // the borrower's thread headers, as a record has them

	sending    sync.Mutex
	sentThread string

	uncredited int // the cost of the events that have left the inbox; guarded by its lock

	// These are for the goroutine that reads the socket.
	patcher  wsconn.Patcher
	arriving []byte
}

// ID names the lane, for a later Get that prefers it or its socket. It is never 0, and no other lane ever has it.
func (l *lane) ID() uint64 { return l.socket.id<<laneBits | l.number }

// reachesStatefuld reports whether the far side is a statefuld, since no other server agrees to our subprotocols.
func (l *lane) reachesStatefuld() bool { return l.socket.protocol >= wsconn.LinkV1 }

// canResume reports whether the far side keeps an answer for us when the socket is lost.
func (l *lane) canResume() bool { return l.socket.protocol >= wsconn.LinkV2 }

// Release gives the lane back to the pool. Messages that have not been taken are
// dropped, as are those that come before it is lent again.
func (l *lane) Release() { l.socket.pool.put(l) }

// Close hangs up, without waiting. The far side takes that as it takes the end of
// a socket, but a shared socket stays open for its other lanes.
func (l *lane) Close() { l.closeFor(errClosedHere) }

func (l *lane) closeFor(reason error) {
	if !l.socket.isShared() {
		l.socket.end(reason)
	}
	l.end(reason)
	l.socket.pool.put(l)
}

func (l *lane) hasEnded() bool { return l.life.Err() != nil }

// Send writes one message. If it fails, or ctx ends in the middle, the lane is
// closed, but Next still gives the messages that came before. A nil error does not
// mean that the message has arrived.
func (l *lane) Send(ctx context.Context, message io.Reader) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	stop := context.AfterFunc(ctx, l.Close)
	l.sending.Lock()
	defer l.sending.Unlock()
	if !l.hasEnded() {
		err := l.write(message)
		if err == nil && stop() {
			return nil
		}
		l.closeFor(err)
	}
	stop()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return l.failure()
}

func (l *lane) write(message io.Reader) error {
	if l.socket.isShared() {
		return l.writeRecords(message)
	}
	return l.socket.writer.WriteMessage(message)
}

// Next waits for a message, and returns all that have arrived. They are valid until
// the next call. Those that came before the lane's end are given before its error.
// If ctx ends, the lane stays open. If the upstream is silent for the endpoint's
// idle timeout, the lane is closed.
func (l *lane) Next(ctx context.Context) ([][]byte, error) {
	patience := l.socket.pool.endpoint.IdleTimeout
	for ctx.Err() == nil {
		hadEnded := l.hasEnded()
		messages := l.inbox.take()
		switch {
		case len(messages) > 0:
			return messages, nil
		case hadEnded:
			return nil, l.failure()
		}
		select {
		case <-l.inbox.news:
		case <-l.life.Done():
		case <-ctx.Done():
		case <-time.After(patience):
			l.Close()
			return nil, endpoint.Silent(patience)
		}
	}
	return nil, context.Cause(ctx)
}

// failure says why the lane has ended.
func (l *lane) failure() *failure.Upstream {
	e, reason := l.socket.pool.endpoint, context.Cause(l.life)
	closed, wasClosed := errors.AsType[websocket.CloseError](reason)
	switch {
	case errors.Is(reason, errTooLarge):
		return failure.PastLimit(e.MaxEventSize)
	case errors.Is(reason, errNotTaken):
		return endpoint.Silent(e.IdleTimeout)
	case errors.Is(reason, wsconn.ErrDamaged): // Another socket might fail in the same way for ever.
		return failure.Newf(failure.Broken, "The far side's messages cannot be read, because %v.", reason)
	case errors.Is(reason, errHungUp):
		reason = errHungUp // The library's wrapping tells a user nothing.
	case wasClosed:
		reason = fmt.Errorf("it closed the socket with code %d and reason %q", closed.Code, closed.Reason)
	}
	cut := e.Cut(reason)
	return cut.Because(fmt.Errorf("%w: %w", errLost, cut.Cause))
}
