package state

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/statefuld/statefuld/internal/report"
)

const (
	probeInterval = time.Second
	// A store at the edge of its memory takes one write and refuses the next. The
	// log calls an outage over only when nothing has failed for settleTime.
	settleTime = 3 * time.Second
)

// condition is what a store knows of whether its back end takes writes. Any call
// that fails counts against it, but only a probe counts for it: a full Redis
// still serves reads and deletions, and a cluster may fail on one node alone.
type condition struct {
	failedAt atomic.Int64 // the last failure, in Unix nanoseconds; zero once a later probe has passed
	outageAt atomic.Int64 // the same, but zero only once the log has called the outage over
	failures atomic.Int64 // since the start
}

// Ping reports whether the store can be reached and takes writes. One that is
// full or read-only fails, though it can still be read.
func (s *Store) Ping(ctx context.Context) error {
	failedAt := s.failedAt.Load()
	if err := s.call(ctx, 0, s.backend.Ping); err != nil {
		return err
	}
	s.failedAt.CompareAndSwap(failedAt, 0) // a failure during the probe still stands

	outageAt := s.outageAt.Load()
	settled := outageAt != 0 && time.Since(time.Unix(0, outageAt)) >= settleTime
	if settled && s.outageAt.CompareAndSwap(outageAt, 0) {
		s.opts.Logger.Info("the store answers again")
	}
	return nil
}

func (s *Store) noteFailure(err error) {
	now := time.Now().UnixNano()
	s.failedAt.Store(now)
	s.failures.Add(1)
	if s.outageAt.Swap(now) == 0 {
		s.opts.Logger.Warn("the store is unavailable", "error", err)
	}
}

// writesFail reports, without any I/O, whether a call has failed and no probe has
// passed since. Turns that can do without the store then skip it, so that each
// does not wait for its own timeout.
func (s *Store) writesFail() bool { return s.failedAt.Load() != 0 }

// checkWritable returns an error if a turn could not be stored, so that it can be
// refused before the model is paid. It costs nothing while all is well.
func (s *Store) checkWritable(ctx context.Context) error {
	if !s.writesFail() {
		return nil
	}
	return s.Ping(ctx)
}

// watchHealth probes the back end until ctx ends. A shared one can fill up or
// fail over while we are idle, so it is always probed. A local one is probed only
// to learn that an outage is over.
func (s *Store) watchHealth(ctx context.Context) {
	every(ctx, probeInterval, func() {
		if s.shared || s.outageAt.Load() != 0 {
			_ = s.Ping(ctx) // Ping notes and logs the outcome itself.
		}
	})
}

// Health tells what the latest calls have shown of the back end. It does no I/O.
func (s *Store) Health() report.StoreHealth {
	return report.StoreHealth{Up: !s.writesFail(), Errors: s.failures.Load()}
}
