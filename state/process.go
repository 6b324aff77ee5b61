package state

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
)

// A process is what this process knows of its own leases and background runs, so
// that it need not ask the store, and the limits that they share.
type process struct {
	id     string
	leases sync.Map // of *lease, by its key
	runs   sync.Map // of *run, by the key of its lease

	running   atomic.Int64 // the number of runs
	following atomic.Int64 // the number of followers that poll the store
	logBytes  atomic.Int64 // of written batches that runs still hold

	// Calls that no request waits for get only a share of the store's connections.
	// Renewals have their own, so that busy logs cannot cost a run its lease.
	renewals, upkeep share
}

func newProcess() *process {
	return &process{id: uuid.NewString(), renewals: make(share, 10), upkeep: make(share, 4)}
}

// run returns the run with a lease at key, or nil if it is not running here.
func (p *process) run(key string) *run {
	value, _ := p.runs.Load(key)
	r, _ := value.(*run)
	return r
}

// A share bounds the calls that are in flight. Those that wait are served in order.
type share chan struct{}

func (s share) do(ctx context.Context, call func(context.Context) error) error {
	select {
	case s <- struct{}{}:
		defer func() { <-s }()
		return call(ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// paced returns how often each of n workers may do something, if all of them
// together may do it once in each gap, and none more often than shortest.
func paced(shortest, gap time.Duration, n int64) time.Duration {
	return max(shortest, gap*time.Duration(n))
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

const retryInterval = 250 * time.Millisecond

// longestOutage is how long a run or a follower waits for the store. Tests shorten it.
var longestOutage = 2 * time.Minute

func isOutage(err error) bool { return errors.Is(err, ErrUnavailable) }

// outlast repeats try while the store is away, until the deadline or the end of
// ctx. It always tries once, and returns the last try's error.
func outlast(ctx context.Context, deadline time.Time, try func() error) error {
	for {
		err := try()
		if !isOutage(err) || time.Now().After(deadline) || pause(ctx, retryInterval) != nil {
			return err
		}
	}
}
