package state

import (
	"context"
	"fmt"
	"time"

	"github.com/statefuld/statefuld/state/internal/kv"
)

// deletedField, in the hash of a run's lease, tells an owner that was cut off from
// the store that its head was deleted and not lost.
const deletedField = "deleted"

func deletedMarkLife() time.Duration { return 2 * longestOutage }

// retakeTime is how long a reader waits for the owner to retake a lapsed lease.
func retakeTime() time.Duration { return leaseLife * 3 / 10 }

// Cancel ends a background run, wherever it runs. It leaves any other response as it is.
func (s *Store) Cancel(ctx context.Context, tenant, id string) error {
	for deadline := time.Now().Add(leaseLife); time.Now().Before(deadline); {
		f, err := s.find(ctx, tenant, id)
		if err != nil || f.Status != Running {
			return err
		}
		if f.ending { // It is too late to cancel, and the caller will want to see it finished.
			err = pause(ctx, flushInterval)
		} else {
			err = s.endRun(ctx, f, Cancelled)
		}
		if err != nil {
			return err
		}
	}
	return fmt.Errorf("%w: the response has ended, but is not yet in its conversation", ErrUnavailable)
}

// endRun ends a run from outside, unless its head has changed since f was read.
func (s *Store) endRun(ctx context.Context, f *foundHead, status Status) error {
	if f.oldKey != "" {
		return s.endOldRun(ctx, f, status)
	}
	h := f.head
	h.Status = status
	if err := s.replaceHead(ctx, f, h); err != nil && conflictOf(err) == "" {
		return err
	}
	s.wake(ctx, f, s.ownerOf(ctx, f))
	return nil
}

// settle returns the head of a run that f saw running, and first marks it as Lost if
// its process has ended. An outage makes a live process's lease lapse too, so the
// owner is given time to take it again.
func (s *Store) settle(ctx context.Context, tenant string, f *foundHead) (*foundHead, error) {
	for deadline := time.Now().Add(retakeTime()); f.Status == Running && f.oldKey == ""; {
		held, err := s.held(ctx, leaseKey(f.key, f.id.Node))
		if err != nil || held {
			return f, err
		}
		owner := s.ownerOf(ctx, f)
		if owner == s.process.id || time.Now().After(deadline) {
			err = s.endRun(ctx, f, Lost)
		} else {
			s.wake(ctx, f, owner)
			err = pause(ctx, retakeTime()/20)
		}
		if err != nil {
			return nil, err
		}
		f, err = s.readHead(ctx, tenant, f.id)
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}

// discardRun removes the log of a run that is being deleted, and leaves a mark for
// an owner that may still be at work.
func (s *Store) discardRun(ctx context.Context, f *foundHead) error {
	if s.shared && f.Status != Finished && f.Status != Failed {
		s.markDeleted(ctx, leaseKey(f.key, f.id.Node))
	}
	return s.apply(ctx, logKey(f.key, f.id.Node), kv.Change{Drop: true})
}

// markDeleted takes the key of a run's lease. A full store refuses the mark, and deleting must work all the same.
func (s *Store) markDeleted(ctx context.Context, key string) {
	_ = s.apply(ctx, key, kv.Change{Set: []kv.Pair{{Field: deletedField, Value: []byte("1")}}, TTL: deletedMarkLife()})
}
