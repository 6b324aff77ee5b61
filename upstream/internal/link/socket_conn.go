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
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// ErrLost is in the chain of the error of a socket that was closed, cut or found dead.
var ErrLost = errors.New("the socket was lost")

// These are the reasons for a socket's end that are no loss of the link.
var (
	errTooLarge = errors.New("a message is too large")
	errNotTaken = errors.New("the upstream does not read")
)

var errClosedHere = errors.New("the socket was closed on this side")

var lastID atomic.Uint64

// A Conn is one socket. Send, Next and Close may run at the same time, but only
// one Next at a time. After Release the borrower must not use it in any way.
type Conn struct {
	id    uint64
	pool  *Pool
	owner owner

	ws   *websocket.Conn // only reads; line.go says why
	line *line

	life context.Context // its cause is why the socket ended
	end  context.CancelCauseFunc
	done chan struct{} // closed when the goroutines have ended

	inbox    *inbox
	controls chan control // the pings and pongs that wait to be written

	sending sync.Mutex
	writer  *messageWriter
}

func newConn(p *Pool) *Conn {
	life, end := context.WithCancelCause(context.Background())
	return &Conn{
		id: lastID.Add(1), pool: p, life: life, end: end, done: make(chan struct{}),
		inbox: newInbox(), controls: make(chan control, maxWaitingControls),
	}
}

// ID names the socket. It is never 0, and no other socket ever has it.
func (c *Conn) ID() uint64 { return c.id }

// Release gives the socket back to the pool. Messages that have not been taken are
// dropped, as are those that come before it is lent again.
func (c *Conn) Release() { c.pool.put(c) }

// Close hangs up, without waiting.
func (c *Conn) Close() { c.end(errClosedHere) }

func (c *Conn) hasEnded() bool { return c.life.Err() != nil }

// run serves the socket until it ends.
func (c *Conn) run() {
	var workers sync.WaitGroup
	workers.Go(func() { c.end(c.read()) })
	workers.Go(c.writeControls)
	c.watch()
	_ = c.ws.CloseNow() // This ends any read or write. An error means that it was closed already.
	workers.Wait()
}

// watch returns when the socket has ended, and ends it if the link is dead.
func (c *Conn) watch() {
	pingAfter, deadAfter := c.pool.timing.pingAfter, c.pool.timing.deadAfter
	for !c.hasEnded() {
		quiet := c.line.quiet()
		switch {
		case quiet >= deadAfter:
			c.end(fmt.Errorf("nothing arrived for %v", deadAfter))
		case quiet >= pingAfter:
			c.sendControl(control{kind: pingFrame})
		}
		untilNextPing := pingAfter - quiet%pingAfter
		select {
		case <-time.After(min(untilNextPing, deadAfter-quiet)):
		case <-c.life.Done():
		}
	}
}

// failure says why the socket has ended.
func (c *Conn) failure() *failure.Upstream {
	e, reason := c.pool.endpoint, context.Cause(c.life)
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
	return cut.Because(fmt.Errorf("%w: %w", ErrLost, cut.Cause))
}
