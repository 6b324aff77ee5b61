package turn

import (
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/statefuld/statefuld/internal/wire"
)

const (
	maxSteers       = 32       // that are queued for one response
	maxSteeredBytes = 32 << 20 // that are queued on one socket
	maxEndedTargets = 256      // that a socket remembers
)

// Steer takes a response.steer, and answers it in its target's lane. If it has no target, the error is the answer.
func (s *Socket) Steer(frame []byte) error {
	steer, invalid := wire.ReadSteer(frame), wire.CheckSteer(frame)
	switch target := s.targets.find(steer.Target); {
	case target != nil:
		target.steer(steer, invalid)
		return nil
	case invalid != nil:
		return invalid
	}
	return notOnSocket()
}

// Inject refuses a response.inject, in the way that [Socket.Steer] refuses a steer. No response of ours waits
// for a tool's output. Of the SDKs' two codes, the one that it sends makes them put the output in their next request.
func (s *Socket) Inject(frame []byte) error {
	target := s.targets.find(wire.InjectTarget(frame))
	if target == nil {
		return notOnSocket()
	}
	target.lock()
	defer target.mu.Unlock()
	target.tell(wire.InjectFailed(frame, wire.Errorf(http.StatusBadRequest, wire.CodeAlreadyCompleted,
		"statefuld cannot add input to a response. Send it in the next response.create.")))
	return nil
}

func notOnSocket() error {
	return wire.Errorf(http.StatusBadRequest, wire.CodeResponseNotFound, "This socket has no running or recent response with that id.")
}

// targets are a socket's running and recent responses. The zero value is ready, and it is safe for concurrent use.
type targets struct {
	queuedBytes atomic.Int64

	mu    sync.Mutex
	byID  map[string]*target
	ended []*target // the oldest first
}

func (ts *targets) add(t *target) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.byID == nil {
		ts.byID = map[string]*target{}
	}
	ts.byID[t.id], t.queuedBytes = t, &ts.queuedBytes
}

// find returns nil for an id that it does not know.
func (ts *targets) find(id string) *target {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return ts.byID[id]
}

// noteEnded forgets the oldest target that has ended, if there are now too many.
func (ts *targets) noteEnded(t *target) {
	var oldest *target
	ts.mu.Lock()
	if ts.ended = append(ts.ended, t); len(ts.ended) > maxEndedTargets {
		oldest, ts.ended = ts.ended[0], ts.ended[1:]
		delete(ts.byID, oldest.id)
	}
	ts.mu.Unlock()
	if oldest != nil {
		oldest.forget()
	}
}
