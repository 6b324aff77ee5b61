package ws

import (
	"context"
	"math"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/internal/wsconn"
)

const (
	maxNamedLanes = 32
	maxRunning    = 16
	maxAccepted   = 256 // requests that run or wait
)

// A job is a request, and the function to call once its frame is no longer held.
type job struct {
	Request
	release func()
	queue   queueKey
}

// A queueKey has a lane's stream_id, or else its linkLane. A name would not do for that, since
// it passes to a new lane while the request of one that has hung up may still be running.
type queueKey struct {
	streamID string
	linkLane *linkLane
}

// lanes runs the requests of each lane in order, and lanes side by side.
type lanes struct {
	maxBytes int64         // of the accepted requests
	running  chan struct{} // has a token for each request that runs
	workers  sync.WaitGroup

	refusesNew atomic.Bool // idle is set

	mu       sync.Mutex
	queues   map[queueKey][]job // the first of each is running, or about to
	accepted int
	bytes    int64
	idle     chan struct{} // nil until new requests are refused; closed when none is left
}

func newLanes(maxMessageSize int64, protocol wsconn.Protocol) *lanes {
	// Twice, so that the next request fits while the last is being cleared away.
	maxBytes, atOnce := 2*maxMessageSize, maxRunning
	if protocol >= wsconn.LinkV2 { // Each lane stands for a socket, and must not wait for the others or be refused for them.
		maxBytes, atOnce = min(maxBytes, math.MaxInt64/wsconn.MaxLanes)*wsconn.MaxLanes, maxAccepted
	}
	return &lanes{maxBytes: maxBytes, running: make(chan struct{}, atOnce), queues: map[queueKey][]job{{}: nil}}
}

// enqueue accepts a request, for which answer will be called, or says why not.
func (l *lanes) enqueue(ctx context.Context, r job, answer func(context.Context, Request)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	queue, known := l.queues[r.queue]
	switch {
	case l.idle != nil:
		return wire.ShuttingDown()
	case !known && r.queue.linkLane == nil && len(l.queues) > maxNamedLanes:
		return wire.Errorf(http.StatusBadRequest, "websocket_stream_limit_reached",
			"A socket can have %d named lanes. Use one of them again, or open another socket.", maxNamedLanes).On("stream_id")
	case l.accepted == maxAccepted || l.bytes+int64(len(r.Frame)) > l.maxBytes:
		return wire.Errorf(http.StatusBadRequest, "websocket_queue_limit_reached",
			"A socket can have %d unanswered requests, of %d bytes in all. Wait for an answer.", maxAccepted, l.maxBytes)
	}
	l.queues[r.queue], l.accepted, l.bytes = append(queue, r), l.accepted+1, l.bytes+int64(len(r.Frame))
	if len(queue) == 0 {
		l.workers.Go(func() { l.work(ctx, r, answer) })
	}
	return nil
}

// work answers a lane's requests until it has none.
func (l *lanes) work(ctx context.Context, r job, answer func(context.Context, Request)) {
	for more := true; more; r, more = l.next(r) {
		l.running <- struct{}{}
		if ctx.Err() == nil {
			answer(ctx, r.Request)
		}
		r.release()
		<-l.running
	}
}

// next clears away a lane's first request, and returns the one after it.
func (l *lanes) next(done job) (job, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	queue := l.queues[done.queue]
	queue[0], queue = job{}, queue[1:]
	l.queues[done.queue], l.accepted, l.bytes = queue, l.accepted-1, l.bytes-int64(len(done.Frame))
	if l.accepted == 0 && l.idle != nil {
		close(l.idle)
	}
	if len(queue) > 0 {
		return queue[0], true
	}
	if done.queue.linkLane != nil {
		delete(l.queues, done.queue)
	}
	return job{}, false
}

// refuseNew stops accepting requests. The channel is closed when none is left.
func (l *lanes) refuseNew() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.idle == nil {
		l.idle = make(chan struct{})
		l.refusesNew.Store(true)
		if l.accepted == 0 {
			close(l.idle)
		}
	}
	return l.idle
}
