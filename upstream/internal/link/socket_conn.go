package link

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/wsconn"
)

// errLost is in the chain of the error of a socket that was closed, cut or found dead.
var errLost = errors.New("the socket was lost")

// These are the reasons for a lane's end that are no loss of the link.
var (
	errTooLarge = errors.New("a message is too large")
	errNotTaken = errors.New("the upstream does not read")
)

var errClosedHere = errors.New("the socket was closed on this side")

var lastID atomic.Uint64

// A socket is one WebSocket to the upstream.
type socket struct {
	id       uint64
	pool     *socketPool
	owner    owner
	protocol wsconn.Protocol

	ws     *websocket.Conn // only reads and closes
	frames *frameConn
	writer *wsconn.MessageWriter // nil if the socket is shared

	life       context.Context // its cause is why the socket ended
	end        context.CancelCauseFunc
	done       chan struct{} // closed when the goroutines have ended
	isDraining atomic.Bool   // the far side takes no more requests

	// These are guarded by the pool's lock.
	lent     int
	idle     []*lane // the most recently used is last
	nextLane uint64
	expiry   *time.Timer

	posts      chan post
	hasNotices signal
	unmarked   int // the bytes of uploads that no ping has followed; for the goroutine that writes posts

	mu      sync.Mutex
	lanes   map[uint64]*lane
	notices []wsconn.Record
}

func newSocket(p *socketPool) *socket {
	life, end := context.WithCancelCause(context.Background())
	return &socket{
		id: lastID.Add(1), pool: p, life: life, end: end, done: make(chan struct{}),
		posts: make(chan post), hasNotices: make(signal, 1), lanes: map[uint64]*lane{},
	}
}

// isShared reports whether the socket can have more than one lane.
func (s *socket) isShared() bool { return s.protocol >= wsconn.LinkV2 }

func (s *socket) hasEnded() bool { return s.life.Err() != nil }

// run serves the socket until it ends.
func (s *socket) run() {
	var workers sync.WaitGroup
	if s.isShared() {
		workers.Go(func() { s.end(s.readRecords()) })
		workers.Go(func() { s.end(s.writePosts()) })
	} else {
		workers.Go(func() { s.end(s.readMessages(s.lane(0).inbox)) })
	}
	s.watch()
	_ = s.ws.CloseNow() // This ends any read or write. An error means that it was closed already.
	workers.Wait()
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
