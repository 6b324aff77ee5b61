package state

import (
	"context"
	"sync"
	"time"
)

// keyQueues lets one goroutine at a time use a key, in the order in which they
// came. The zero value is ready for use.
type keyQueues struct {
	mu     sync.Mutex
	queues map[string]*keyQueue // only those that have members
}

type keyQueue struct {
	inUse   chan struct{} // holds a value while the key is in use
	members int           // its user, and those who wait

	// For the key's user: when a user last found the store away, and its error.
	outageAt time.Time
	outage   error
}

// do waits for the key, and calls use. If the store fails somebody who is ahead in
// the queue, do returns that error, so that each does not wait out its own timeout.
func (k *keyQueues) do(ctx context.Context, key string, use func() error) error {
	q, joinedAt := k.join(key), time.Now()
	defer k.quit(key, q)
	select {
	case q.inUse <- struct{}{}:
		defer func() { <-q.inUse }()
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(contentionLimit):
		return errContended
	}
	if q.outageAt.After(joinedAt) {
		return q.outage
	}
	err := use()
	if isAway(err) {
		q.outageAt, q.outage = time.Now(), err
	}
	return err
}

func (k *keyQueues) join(key string) *keyQueue {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.queues == nil {
		k.queues = map[string]*keyQueue{}
	}
	if k.queues[key] == nil {
		k.queues[key] = &keyQueue{inUse: make(chan struct{}, 1)}
	}
	k.queues[key].members++
	return k.queues[key]
}

func (k *keyQueues) quit(key string, q *keyQueue) {
	k.mu.Lock()
	defer k.mu.Unlock()
	q.members--
	if q.members == 0 {
		delete(k.queues, key)
	}
}
