package team

import (
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/statefuld/statefuld/internal/wire"
)

// maxWait bounds a turn's wait for its key's other turns.
const maxWait = 15 * time.Minute

// slots has a queue for each tenant with a limit whose turns are running or waiting.
type slots struct {
	mu     sync.Mutex
	queues map[slotKey]*slotQueue
}

// The limit is part of the key, so that a reload which changes it starts a new queue.
type slotKey struct {
	tenant string
	limit  int
}

type slotQueue struct {
	*semaphore.Weighted
	turns int // running or waiting
}

// TakeSlot takes one of the key's places for a running turn, or fails at once if all are taken.
func (m Member) TakeSlot() (release func(), _ error) {
	return m.takeSlot(func(q *slotQueue) bool { return q.TryAcquire(1) })
}

// AwaitSlot is [Member.TakeSlot], but waits for a place. Turns get them in the order that they came.
func (m Member) AwaitSlot(ctx context.Context) (release func(), _ error) {
	release, err := m.takeSlot(func(q *slotQueue) bool {
		bounded, cancel := context.WithTimeout(ctx, maxWait)
		defer cancel()
		return q.Acquire(bounded, 1) == nil
	})
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return release, err
}

func (m Member) takeSlot(acquire func(*slotQueue) bool) (release func(), _ error) {
	key := slotKey{m.tenant, m.rules.MaxConcurrentTurns}
	if key.limit <= 0 {
		return func() {}, nil
	}
	queue := m.team.slots.join(key)
	if !acquire(queue) {
		m.team.slots.leave(key)
		return nil, wire.Errorf(http.StatusTooManyRequests, wire.CodeRateLimit, "This statefuld key is at its limit of turns at once, which is %d.", key.limit)
	}
	return func() {
		queue.Release(1)
		m.team.slots.leave(key)
	}, nil
}

func (s *slots) join(key slotKey) *slotQueue {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queues[key] == nil {
		s.queues[key] = &slotQueue{Weighted: semaphore.NewWeighted(int64(key.limit))}
	}
	s.queues[key].turns++
	return s.queues[key]
}

func (s *slots) leave(key slotKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queues[key].turns--
	if s.queues[key].turns == 0 {
		delete(s.queues, key)
	}
}
