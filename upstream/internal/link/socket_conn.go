package link

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wsconn"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// errLost is in the chain of the error of a socket that was closed, cut or found dead.
var errLost = errors.New("the socket was lost")

// These are the reasons for a socket's end that are no loss of the link.
var (
	errTooLarge = errors.New("a message is too large")
	errNotTaken = errors.New("the upstream does not read")
)

var errClosedHere = errors.New("the socket was closed on this side")

var lastID atomic.Uint64

// A socket is one WebSocket to the upstream. Send, Next and Close may run at the same time, but only
// one Next at a time. After Release the borrower must not use it in any way.
type socket struct {
	id    uint64
	pool  *socketPool
	owner owner

	ws     *websocket.Conn // only reads and closes
	frames *frameConn

	life context.Context // its cause is why the socket ended
	end  context.CancelCauseFunc
	done chan struct{} // closed when the goroutines have ended

	inbox *inbox

	sending sync.Mutex
	writer  *wsconn.MessageWriter
}

func newSocket(p *socketPool) *socket {
	life, end := context.WithCancelCause(context.Background())
	return &socket{
		id: lastID.Add(1), pool: p, life: life, end: end, done: make(chan struct{}),
		inbox: newInbox(),
	}
}

// ID names the socket. It is never 0, and no other socket ever has it.
func (s *socket) ID() uint64 { return s.id }

// Release gives the socket back to the pool. Messages that have not been taken are
// dropped, as are those that come before it is lent again.
func (s *socket) Release() { s.pool.put(s) }

// Close hangs up, without waiting.
func (s *socket) Close() { s.end(errClosedHere) }

func (s *socket) hasEnded() bool { return s.life.Err() != nil }

// run serves the socket until it ends.
func (s *socket) run() {
	var reader sync.WaitGroup
	reader.Go(func() { s.end(s.read()) })
	s.watch()
	_ = s.ws.CloseNow() // This ends any read or write. An error means that it was closed already.
	reader.Wait()
	s.frames.Wait()
}

// watch returns when the socket has ended, and ends it if the link is dead.
func (s *socket) watch() {
	pingAfter, deadAfter := s.pool.timing.pingAfter, s.pool.timing.deadAfter
	for !s.hasEnded() {
		quiet := s.frames.quiet()
		switch {
		case quiet >= deadAfter:
			s.end(fmt.Errorf("nothing arrived for %v", deadAfter))
		case quiet >= pingAfter:
			s.frames.QueuePing()
		}
		untilNextPing := pingAfter - quiet%pingAfter
		select {
		case <-time.After(min(untilNextPing, deadAfter-quiet)):
		case <-s.life.Done():
		}
	}
}

// failure says why the socket has ended.
func (s *socket) failure() *failure.Upstream {
	e, reason := s.pool.endpoint, context.Cause(s.life)
	closed, wasClosed := errors.AsType[websocket.CloseError](reason)
	switch {
	case errors.Is(reason, errTooLarge):
		return failure.PastLimit(e.MaxEventSize)
	case errors.Is(reason, errNotTaken):
		return endpoint.Silent(e.IdleTimeout)
	case errors.Is(reason, errHungUp):
		reason = errHungUp // The library's wrapping tells a user nothing.
	case wasClosed:
		reason = fmt.Errorf("it closed the socket with code %d and reason %q", closed.Code, closed.Reason)
	}
	cut := e.Cut(reason)
	return cut.Because(fmt.Errorf("%w: %w", errLost, cut.Cause))
}
