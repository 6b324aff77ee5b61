package link

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wsconn"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

const (
	// maxIdle bounds the idle sockets of a pool, each of which holds a compressor of several megabytes.
	maxIdle = 32
	// usualLanes is how many lanes of a shared socket are lent before another is opened. The
	// rest are kept for requests whose parents may live only on that socket.
	usualLanes = wsconn.MaxLanes / 2
)

// timing has the waits of a pool and its sockets.
type timing struct {
	dial      time.Duration // for a connection and its handshake together
	pingAfter time.Duration // the quiet after which we ask for a sign of life
	deadAfter time.Duration // the quiet after which the link is given up
	idleLife  time.Duration
}

// A socketPool keeps the sockets to one endpoint, and lends their lanes. It is safe for concurrent use.
// Every error of a pool or a lane is a [*failure.Upstream], or the cause of the caller's context.
type socketPool struct {
	endpoint *endpoint.Endpoint
	timing   timing

	mu          sync.Mutex
	sockets     []*socket // those whose goroutines have not ended; the most recently used is last
	dials       map[owner]*sharedDial
	cannotShare bool // the last socket that was opened has only one lane
	closed      bool
}

// A sharedDial is one that other requests wait for, because its socket may have lanes for them too.
type sharedDial struct {
	done    chan struct{}
	failure *failure.Upstream // nil if it worked, or if its caller left
}

// An owner is a digest of all that the upstream may tie a socket's state to.
type owner [sha256.Size]byte

func ownerOf(tenant string, header http.Header) owner {
	// A map is printed in the order of its keys, and the quotes keep the values apart.
	return sha256.Sum256(fmt.Appendf(nil, "%q %q", tenant, header))
}

// A borrower is who asks for a lane.
type borrower struct {
	header http.Header
	thread string
	// A shared socket carries the thread's headers in each lane, so they are no part of its owner.
	owner, sharedOwner owner
}

func (b borrower) ownerOf(s *socket) owner {
	if s.isShared() {
		return b.sharedOwner
	}
	return b.owner
}

// newSocketPool returns a pool. It opens no socket yet.
func newSocketPool(e *endpoint.Endpoint) *socketPool {
	return &socketPool{
		endpoint: e, dials: map[owner]*sharedDial{},
		timing: timing{dial: 10 * time.Second, pingAfter: 10 * time.Second, deadAfter: 30 * time.Second, idleLife: 10 * time.Minute},
	}
}

// Get lends a lane for one exchange, which must end with Release or Close. Only sockets that were
// opened for the same tenant and with the same header are used again. Get takes the lane whose
// ID is prefer, else one of the same socket, else one of the most recently used, else of a new one.
func (p *socketPool) Get(ctx context.Context, tenant string, header http.Header, prefer uint64) (*lane, error) {
	thread, rest := wsconn.SplitThread(header)
	b := borrower{header: header, thread: url.Values(thread).Encode(), owner: ownerOf(tenant, header), sharedOwner: ownerOf(tenant, rest)}
	for ctx.Err() == nil {
		l, dial, isOurs := p.lendOrJoinDial(b, prefer)
		switch {
		case l != nil:
			return l, nil
		case isOurs:
			return p.open(ctx, b, dial)
		}
		select {
		case <-dial.done:
			if dial.failure != nil {
				return nil, new(*dial.failure) // Each caller may change its own.
			}
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}

func (p *socketPool) lendOrJoinDial(b borrower, prefer uint64) (l *lane, dial *sharedDial, isOurs bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var best *socket
	for _, s := range p.sockets {
		isPreferred := s.id == prefer>>laneBits
		if s.owner != b.ownerOf(s) || !s.hasRoom(isPreferred) {
			continue
		}
		if best = s; isPreferred {
			break
		}
	}
	if best != nil {
		return best.lend(b, prefer), nil, false
	}
	if dial = p.dials[b.sharedOwner]; dial != nil {
		return nil, dial, false
	}
	dial = &sharedDial{done: make(chan struct{})}
	if !p.cannotShare {
		p.dials[b.sharedOwner] = dial
	}
	return nil, dial, true
}

// open lends the first lane of a new socket.
func (p *socketPool) open(ctx context.Context, b borrower, dial *sharedDial) (*lane, error) {
	s, err := p.dial(ctx, b.header)
	p.mu.Lock()
	defer p.mu.Unlock()
	defer close(dial.done)
	if p.dials[b.sharedOwner] == dial {
		delete(p.dials, b.sharedOwner)
	}
	if err != nil {
		if f, failed := errors.AsType[*failure.Upstream](err); failed && ctx.Err() == nil {
			dial.failure = new(*f)
		}
		return nil, err
	}
	s.owner, p.cannotShare, p.sockets = b.ownerOf(s), !s.isShared(), append(p.sockets, s)
	l := s.lend(b, 0)
	go func() {
		defer close(s.done)
		s.run()
		p.forget(s)
	}()
	return l, nil
}

// Close closes the idle sockets, and waits for the goroutines of all that are closed.
// A socket with a lane that is lent, now or later, is closed when the last one comes back.
func (p *socketPool) Close() {
	p.mu.Lock()
	p.closed = true
	for _, s := range p.idle() {
		s.end(errClosedHere)
	}
	sockets := slices.Clone(p.sockets)
	p.mu.Unlock()
	for _, s := range sockets {
		if s.hasEnded() {
			<-s.done
		}
	}
}

// put takes back a lane, which may have ended.
func (p *socketPool) put(l *lane) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := l.socket
	if !s.takeBack(l) || s.hasEnded() {
		return
	}
	p.sockets = append(slices.DeleteFunc(p.sockets, func(other *socket) bool { return other == s }), s)
	switch {
	case s.lent > 0:
	case p.closed || s.isDraining.Load():
		s.end(errClosedHere)
	default:
		s.expiry = time.AfterFunc(p.timing.idleLife, func() { p.closeIfIdle(s) })
		if idle := p.idle(); len(idle) > maxIdle {
			idle[0].end(errClosedHere)
		}
	}
}

// idle returns the open sockets of which no lane is lent. It needs p.mu to be held.
func (p *socketPool) idle() []*socket {
	return slices.DeleteFunc(slices.Clone(p.sockets), func(s *socket) bool { return s.lent > 0 || s.hasEnded() })
}

func (p *socketPool) closeIfIdle(s *socket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.lent == 0 {
		s.end(errClosedHere)
	}
}

// forget drops a socket that has ended.
func (p *socketPool) forget(s *socket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.stopExpiry()
	p.sockets = slices.DeleteFunc(p.sockets, func(other *socket) bool { return other == s })
}
