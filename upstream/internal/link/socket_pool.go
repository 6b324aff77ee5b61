package link

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// This file carries messages to an upstream over WebSockets. It keeps the
// sockets between exchanges, compresses what it sends, and tells a dead link from
// a slow one. It knows nothing of what the messages mean.
//
// Every error is a [*failure.Upstream], or the cause of the caller's context.

// maxIdle bounds the idle sockets of a pool, each of which holds a compressor of several megabytes.
const maxIdle = 32

// timing has the waits of a pool and its sockets.
type timing struct {
	dial      time.Duration // for a connection and its handshake together
	pingAfter time.Duration // the quiet after which we ask for a sign of life
	deadAfter time.Duration // the quiet after which the link is given up
	idleLife  time.Duration
}

// defaultTiming is a variable so that tests can shorten it.
var defaultTiming = timing{dial: 10 * time.Second, pingAfter: 10 * time.Second, deadAfter: 30 * time.Second, idleLife: 10 * time.Minute}

// A Pool has the sockets to one endpoint. It is safe for concurrent use.
type Pool struct {
	endpoint *endpoint.Endpoint
	timing   timing

	mu      sync.Mutex
	running map[*Conn]struct{} // the sockets whose goroutines have not ended
	idle    []idleConn         // the most recently used is last
	closed  bool
}

type idleConn struct {
	*Conn
	expiry *time.Timer
}

// An owner is a digest of all that the upstream may tie a socket's state to.
type owner [sha256.Size]byte

func ownerOf(tenant string, header http.Header) owner {
	// A map is printed in the order of its keys, and the quotes keep the values apart.
	return sha256.Sum256(fmt.Appendf(nil, "%q %q", tenant, header))
}

// NewPool returns a pool. It opens no socket yet.
func NewPool(e *endpoint.Endpoint) *Pool {
	return &Pool{endpoint: e, timing: defaultTiming, running: map[*Conn]struct{}{}}
}

// Get lends a socket for one exchange, which must end with Release or Close. Only
// sockets that were opened for the same tenant and with the same header are shared.
// Get takes the idle one whose ID is prefer, else the most recently used, else a new one.
func (p *Pool) Get(ctx context.Context, tenant string, header http.Header, prefer uint64) (*Conn, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	owner := ownerOf(tenant, header)
	if c := p.takeIdle(owner, prefer); c != nil {
		return c, nil
	}
	c, err := p.dial(ctx, header)
	if err != nil {
		return nil, err
	}
	c.owner = owner
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running[c] = struct{}{}
	go func() {
		defer close(c.done)
		c.run()
		p.forget(c)
	}()
	return c, nil
}

// Close closes the idle sockets, and waits for the goroutines of all that are closed.
// A socket that is lent, now or later, is closed when it is released.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	for len(p.idle) > 0 {
		p.removeIdle(0).Close()
	}
	running := slices.Collect(maps.Keys(p.running))
	p.mu.Unlock()
	for _, c := range running {
		if c.hasEnded() {
			<-c.done
		}
	}
}

// takeIdle returns nil if the owner has no idle socket.
func (p *Pool) takeIdle(owner owner, prefer uint64) *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	best := -1
	for i, c := range p.idle {
		if c.owner != owner || c.hasEnded() {
			continue
		}
		best = i
		if c.id == prefer {
			break
		}
	}
	if best < 0 {
		return nil
	}
	c := p.removeIdle(best)
	c.inbox.setIdle(false)
	return c
}

func (p *Pool) put(c *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || c.hasEnded() {
		c.Close()
		return
	}
	if len(p.idle) == maxIdle {
		p.removeIdle(0).Close()
	}
	c.inbox.setIdle(true)
	p.idle = append(p.idle, idleConn{Conn: c, expiry: time.AfterFunc(p.timing.idleLife, func() { p.closeIfIdle(c) })})
}

func (p *Pool) closeIfIdle(c *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.idle, func(idle idleConn) bool { return idle.Conn == c })
	if i >= 0 {
		p.removeIdle(i).Close()
	}
}

// forget drops a socket that has ended.
func (p *Pool) forget(c *Conn) {
	p.closeIfIdle(c)
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.running, c)
}

// removeIdle needs p.mu to be held.
func (p *Pool) removeIdle(i int) *Conn {
	idle := p.idle[i]
	idle.expiry.Stop()
	p.idle = slices.Delete(p.idle, i, i+1)
	return idle.Conn
}
