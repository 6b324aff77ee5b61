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

// maxIdle bounds the idle sockets of a pool, each of which holds a compressor of several megabytes.
const maxIdle = 32

// timing has the waits of a pool and its sockets.
type timing struct {
	dial      time.Duration // for a connection and its handshake together
	pingAfter time.Duration // the quiet after which we ask for a sign of life
	deadAfter time.Duration // the quiet after which the link is given up
	idleLife  time.Duration
}

// A socketPool keeps the sockets to one endpoint between exchanges. It is safe for concurrent use.
// Every error of a pool or a socket is a [*failure.Upstream], or the cause of the caller's context.
type socketPool struct {
	endpoint *endpoint.Endpoint
	timing   timing

	mu      sync.Mutex
	running map[*socket]struct{} // the sockets whose goroutines have not ended
	idle    []idleSocket         // the most recently used is last
	closed  bool
}

type idleSocket struct {
	*socket
	expiry *time.Timer
}

// An owner is a digest of all that the upstream may tie a socket's state to.
type owner [sha256.Size]byte

func ownerOf(tenant string, header http.Header) owner {
	// A map is printed in the order of its keys, and the quotes keep the values apart.
	return sha256.Sum256(fmt.Appendf(nil, "%q %q", tenant, header))
}

// newSocketPool returns a pool. It opens no socket yet.
func newSocketPool(e *endpoint.Endpoint) *socketPool {
	return &socketPool{
		endpoint: e, running: map[*socket]struct{}{},
		timing: timing{dial: 10 * time.Second, pingAfter: 10 * time.Second, deadAfter: 30 * time.Second, idleLife: 10 * time.Minute},
	}
}

// Get lends a socket for one exchange, which must end with Release or Close. Only
// sockets that were opened for the same tenant and with the same header are shared.
// Get takes the idle one whose ID is prefer, else the most recently used, else a new one.
func (p *socketPool) Get(ctx context.Context, tenant string, header http.Header, prefer uint64) (*socket, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	owner := ownerOf(tenant, header)
	if s := p.takeIdle(owner, prefer); s != nil {
		return s, nil
	}
	s, err := p.dial(ctx, header)
	if err != nil {
		return nil, err
	}
	s.owner = owner
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running[s] = struct{}{}
	go func() {
		defer close(s.done)
		s.run()
		p.forget(s)
	}()
	return s, nil
}

// Close closes the idle sockets, and waits for the goroutines of all that are closed.
// A socket that is lent, now or later, is closed when it is released.
func (p *socketPool) Close() {
	p.mu.Lock()
	p.closed = true
	for len(p.idle) > 0 {
		p.removeIdle(0).Close()
	}
	running := slices.Collect(maps.Keys(p.running))
	p.mu.Unlock()
	for _, s := range running {
		if s.hasEnded() {
			<-s.done
		}
	}
}

// takeIdle returns nil if the owner has no idle socket.
func (p *socketPool) takeIdle(owner owner, prefer uint64) *socket {
	p.mu.Lock()
	defer p.mu.Unlock()
	best := -1
	for i, s := range p.idle {
		if s.owner != owner || s.hasEnded() {
			continue
		}
		best = i
		if s.id == prefer {
			break
		}
	}
	if best < 0 {
		return nil
	}
	s := p.removeIdle(best)
	s.inbox.setIdle(false)
	return s
}

func (p *socketPool) put(s *socket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || s.hasEnded() {
		s.Close()
		return
	}
	if len(p.idle) == maxIdle {
		p.removeIdle(0).Close()
	}
	s.inbox.setIdle(true)
	p.idle = append(p.idle, idleSocket{socket: s, expiry: time.AfterFunc(p.timing.idleLife, func() { p.closeIfIdle(s) })})
}

func (p *socketPool) closeIfIdle(s *socket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.idle, func(idle idleSocket) bool { return idle.socket == s })
	if i >= 0 {
		p.removeIdle(i).Close()
	}
}

// forget drops a socket that has ended.
func (p *socketPool) forget(s *socket) {
	p.closeIfIdle(s)
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.running, s)
}

// removeIdle needs p.mu to be held.
func (p *socketPool) removeIdle(i int) *socket {
	idle := p.idle[i]
	idle.expiry.Stop()
	p.idle = slices.Delete(p.idle, i, i+1)
	return idle.socket
}
