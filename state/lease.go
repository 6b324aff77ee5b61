package state

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/statefuld/statefuld/state/internal/kv"
)

const ownerField = "owner"

// leaseLife is how long a lease outlives its process. Tests shorten it.
var leaseLife = 10 * time.Second

// A lease is a key that exists for as long as a process renews it. The back end
// expires it, so replicas need not agree on the time.
type lease struct {
	token   string
	release func() // may be called more than once
}

// acquire takes the lease at key, or returns ErrLocked. alsoRenew, if not nil,
// is called at each renewal.
func (s *Store) acquire(ctx context.Context, key string, alsoRenew func(context.Context)) (*lease, error) {
	token := []byte(uuid.NewString())
	ours := []kv.Guard{kv.Equal(ownerField, token)}
	renewal := kv.Change{If: ours, TTL: leaseLife}
	// A cancelled call might take the lease all the same, and leave it to lapse.
	ctx = context.WithoutCancel(ctx)
	err := s.apply(ctx, key, kv.Change{If: []kv.Guard{kv.Absent(ownerField)}, Set: []kv.Pair{{Field: ownerField, Value: token}}, TTL: leaseLife})
	if conflictOf(err) != "" { // perhaps with our own first try
		err = s.apply(ctx, key, renewal)
	}
	if conflictOf(err) != "" {
		return nil, ErrLocked
	} else if err != nil {
		return nil, err
	}

	renewing, stop := context.WithCancel(ctx)
	var renewer sync.WaitGroup
	renewer.Go(func() {
		every(renewing, renewal.TTL/5, func() {
			// The next renewal makes up for a failed one, and commits check the lease.
			if s.apply(renewing, key, renewal) == nil && alsoRenew != nil {
				alsoRenew(renewing)
			}
		})
	})
	return &lease{token: string(token), release: sync.OnceFunc(func() {
		stop()
		renewer.Wait()
		_ = s.apply(ctx, key, kv.Change{If: ours, Drop: true}) // or else it lapses
	})}, nil
}

func (s *Store) held(ctx context.Context, key string) (bool, error) {
	values, err := s.get(ctx, key, 0, ownerField)
	return err == nil && values[0] != nil, err
}
