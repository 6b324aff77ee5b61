package state

import (
	"context"
	"sync"
	"sync/atomic"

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
