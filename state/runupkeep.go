package state

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/statefuld/statefuld/state/internal/kv"
)

// A few runs each write their logs and read their heads at these intervals. Many
// runs do so less often, so that the store's load does not grow with their number.
const (
	flushInterval = 20 * time.Millisecond
	watchInterval = 200 * time.Millisecond
)

func (s *Store) flushPace() time.Duration {
	gap := 5 * time.Millisecond
	if !s.shared { // Every follower reads from memory, and a write to a file is costly.
		gap = flushInterval
	}
	return paced(flushInterval, gap, s.process.running.Load())
}

func (s *Store) watchPace() time.Duration {
	return paced(watchInterval, 20*time.Millisecond, s.process.running.Load())
}

// tend makes a run known to its process, and looks after it until r.stop is called.
func (r *run) tend(running context.Context, lease *lease) {
	s, p := r.store, r.store.process
	p.runs.Store(lease.key, r)
	p.running.Add(1)

	var workers sync.WaitGroup
	repeat := func(pace func() time.Duration, do func(context.Context) error) {
		workers.Go(func() {
			for pause(running, pace()) == nil {
				_ = p.upkeep.do(running, do) // The next round makes up for a failure.
			}
		})
	}
	repeat(s.flushPace, func(ctx context.Context) error { return r.flush(ctx, false) })
	repeat(func() time.Duration { return max(r.log.life()/5, flushInterval) }, r.renewKeys)
	if s.shared { // A wake-up can be lost, so the run also looks by itself.
		repeat(s.watchPace, r.check)
	}
	workers.Go(func() { r.answerWakeUps(running, lease) })

	r.stop = sync.OnceFunc(func() {
		r.cancel(nil)
		workers.Wait()
		r.closeLog(context.WithoutCancel(running), errors.Is(context.Cause(running), ErrEnded))
		lease.release()
		p.runs.Delete(lease.key)
		p.running.Add(-1)
	})
}

func (r *run) answerWakeUps(running context.Context, lease *lease) {
	for {
		select {
		case <-running.Done():
			return
		case <-r.woken:
			if r.check(running) == nil && r.store.shared {
				_ = lease.renew(running) // A reader may be waiting for it. The lease's own renewals go on.
			}
		}
	}
}

// closeLog removes the log of a deleted run, which a repair may have brought back.
// Any other run that was ended from outside stores what its followers have seen.
func (r *run) closeLog(ctx context.Context, endedElsewhere bool) {
	defer r.log.release()
	if !endedElsewhere {
		return
	}
	// If these calls fail, the log is left to expire.
	if _, err := r.store.readHead(ctx, r.tenant, r.id); errors.Is(err, ErrNotFound) {
		_ = r.store.apply(ctx, r.log.key, kv.Change{Drop: true})
	} else if err == nil {
		_ = r.log.flush(ctx, false)
	}
}

// renewKeys keeps a long or silent run from outliving its own keys.
func (r *run) renewKeys(ctx context.Context) error {
	return errors.Join(
		r.store.apply(ctx, r.key, kv.Change{If: []kv.Guard{kv.Present(liveField)}, TTL: r.store.opts.Retention}),
		r.log.note(ctx),
	)
}

// flush writes the log, and repairs it if the store has lost a part.
func (r *run) flush(ctx context.Context, last bool) error {
	err := r.log.flush(ctx, last)
	if !errors.Is(err, errLogGone) {
		return err
	}
	if err := r.check(ctx); err != nil { // A deleted log stays deleted.
		return err
	}
	if err := r.log.rewind(ctx); err != nil {
		return err
	}
	return r.log.flush(ctx, last)
}

// check reads the run's head, and restores it if the store has lost it. If the run
// has been ended from outside, check stops it and returns ErrEnded.
func (r *run) check(ctx context.Context) error {
	r.checking.Lock()
	defer r.checking.Unlock()
	if r.restore == nil {
		return nil
	}
	f, err := r.store.readHead(ctx, r.tenant, r.id)
	switch {
	case errors.Is(err, ErrNotFound):
		err = r.restoreUnlessDeleted(ctx)
	case err == nil && (f.Status == Cancelled || f.Status == Lost):
		err = ErrEnded
	}
	if err == nil {
		r.seenAt = time.Now()
	}
	if errors.Is(err, ErrEnded) {
		r.endedElsewhere.Store(true)
		r.cancel(ErrEnded)
		r.log.close()
	}
	return err
}

// restoreUnlessDeleted deals with a missing head. A deletion leaves the run's
// lease, or for a while a mark in its place, whereas a store that lost the head has neither.
func (r *run) restoreUnlessDeleted(ctx context.Context) error {
	if !r.store.shared || time.Since(r.seenAt) > deletedMarkLife() {
		return ErrEnded
	}
	values, err := r.store.get(ctx, leaseKey(r.key, r.id.Node), 0, ownerField, deletedField)
	if err != nil {
		return err
	}
	if values[0] != nil || values[1] != nil {
		return ErrEnded
	}
	if err := r.restore(ctx); err != nil {
		return err
	}
	// If the run's record was still there, the head was deleted after all, and nothing was written.
	_, err = r.store.readHead(ctx, r.tenant, r.id)
	if errors.Is(err, ErrNotFound) {
		return ErrEnded
	}
	return err
}
