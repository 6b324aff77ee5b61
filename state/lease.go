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

// A lease is held for as long as its process lives, or until it is released. In a
// shared store it is a key that the process renews and the back end expires, so
// replicas need not agree on the time. Any other store has only one process,
// which keeps its leases in memory.
type lease struct {
	token   string
	release func() // may be called more than once

	store        *Store
	key          string
	beforeRetake func(context.Context) error
}

// acquire takes the lease at key, or returns ErrLocked. A lease that lapses, as in
// an outage, is taken again if it is free. beforeRetake, if not nil, is called
// first, and an error from it puts that off.
func (s *Store) acquire(ctx context.Context, key string, beforeRetake func(context.Context) error) (*lease, error) {
	l := &lease{token: uuid.NewString(), store: s, key: key, beforeRetake: beforeRetake}
	if _, taken := s.process.leases.LoadOrStore(key, l); taken {
		return nil, ErrLocked
	}
	forget := func() { s.process.leases.Delete(key) }
	if !s.shared {
		l.release = sync.OnceFunc(forget)
		return l, nil
	}
	// A cancelled call might take the lease all the same, and leave it to lapse.
	ctx = context.WithoutCancel(ctx)
	if err := l.take(ctx); err != nil {
		forget()
		return nil, err
	}
	renewing, stop := context.WithCancel(ctx)
	var renewer sync.WaitGroup
	renewer.Go(func() { l.keep(renewing) })
	l.release = sync.OnceFunc(func() {
		stop()
		renewer.Wait()
		_ = s.apply(ctx, key, kv.Change{If: l.ours(), Drop: true}) // If this fails, the lease lapses.
		forget()
	})
	return l, nil
}

func (l *lease) ours() []kv.Guard { return []kv.Guard{kv.Equal(ownerField, []byte(l.token))} }

func (l *lease) extend(ctx context.Context) error {
	return l.store.apply(ctx, l.key, kv.Change{If: l.ours(), TTL: leaseLife})
}

func (l *lease) take(ctx context.Context) error {
	err := l.store.apply(ctx, l.key, kv.Change{
		If: []kv.Guard{kv.Absent(ownerField)}, Set: []kv.Pair{{Field: ownerField, Value: []byte(l.token)}}, TTL: leaseLife,
	})
	if conflictOf(err) != "" { // The holder may be our own first try, whose reply was lost.
		err = l.extend(ctx)
	}
	if conflictOf(err) != "" {
		return ErrLocked
	}
	return err
}

// renew extends the lease, or takes it again. It returns ErrLocked if another has it.
func (l *lease) renew(ctx context.Context) error {
	if err := l.extend(ctx); conflictOf(err) == "" {
		return err
	}
	if l.beforeRetake != nil {
		if err := l.beforeRetake(ctx); err != nil {
			return err
		}
	}
	return l.take(ctx)
}

// keep renews the lease until ctx ends or the lease is gone for good. After a
// failure it tries again soon, because readers wait only briefly for a lapsed lease.
func (l *lease) keep(ctx context.Context) {
	for wait := leaseLife / 3; pause(ctx, wait) == nil; {
		switch err := l.store.process.renewals.do(ctx, l.renew); {
		case err == nil:
			wait = leaseLife / 3
		case isOutage(err):
			wait = retryInterval
		default:
			return
		}
	}
}

// held reports whether any process has the lease at key.
func (s *Store) held(ctx context.Context, key string) (bool, error) {
	if _, ours := s.process.leases.Load(key); ours || !s.shared {
		return ours, nil
	}
	values, err := s.get(ctx, key, 0, ownerField)
	return err == nil && values[0] != nil, err
}
