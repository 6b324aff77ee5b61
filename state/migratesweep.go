package state

import (
	"cmp"
	"context"

	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

// An old replica may write in format 1 at any time, so the sweeps never stop. They slow down while they find nothing.
const (
	fastestSweep, slowestSweep = time.Second, 10 * time.Minute
	// A search of a large Redis takes long. One that migrated nothing is followed by a rest that is sweepRest times as long.
	sweepRest = 10
)

// A sweepTally counts trees and conversations.
type sweepTally struct {
	migrated, inUse, failed int
	fences                  map[string]int64 // of those that were skipped because another migration had them, by key
}

// keepMigrating sweeps Redis for what is in format 1, until ctx ends.
func (s *Store) keepMigrating(ctx context.Context) {
	var fences map[string]int64
	for wait := time.Duration(0); ; {
		began := time.Now()
		tally, err := s.sweepFormat1(ctx, fences)
		fences = tally.fences
		if ctx.Err() != nil {
			return
		}
		rest := fastestSweep
		if tally.migrated == 0 {
			rest = min(max(rest, sweepRest*time.Since(began)), slowestSweep)
		}
		wait = min(max(2*wait, rest), slowestSweep)
		if tally.migrated > 0 || tally.inUse > 0 || s.writesFail() {
			wait = rest
		}
		s.logSweep(tally, err)
		if pause(ctx, rest) != nil {
			return
		}
		select {
		case <-time.After(wait - rest):
		case <-s.format1Seen:
			wait = 0
		case <-ctx.Done():
			return
		}
	}
}

// hastenMigration tells the sweeps that a request has met format 1.
func (s *Store) hastenMigration() {
	select {
	case s.format1Seen <- struct{}{}:
	default: // They have been told.
	}
}

func (s *Store) logSweep(tally sweepTally, err error) {
	switch {
	case err != nil && !s.writesFail(): // An outage is in the log already.
		s.opts.Logger.Warn("cannot encrypt all that an earlier release stored, and will try again", "encrypted", tally.migrated, "failed", tally.failed, "error", err)
	case err == nil && tally.migrated > 0:
		s.opts.Logger.Info("encrypted what an earlier release stored", "encrypted", tally.migrated, "still_in_use", tally.inUse)
	}
}

// sweepFormat1 migrates one hash at a time, so that it never has more than one call in flight.
// It goes on past a hash that fails, and returns the last such error.
//
// It does not wait for another migration, but takes over one whose fence is as the sweep before saw it.
func (s *Store) sweepFormat1(ctx context.Context, fencesBefore map[string]int64) (tally sweepTally, failure error) {
	// A migration may overdraw a full Redis. In a cluster, a whole sweep could
	// take one node far past its limit, so then only what is asked for is migrated.
	if s.writesFail() {
		return tally, ErrUnavailable
	}
	var loggedAt time.Time
	tally.fences = map[string]int64{}
	err := s.eachFormat1Hash(ctx, format1Prefix, func(tenant string, id wire.ID) error {
		m := s.newMigration(tenant, id)
		err := m.source.take(ctx)
		if key, count := m.source.key, m.source.count; count != 0 && count != fencesBefore[key] {
			m.isBusy, tally.fences[key] = true, count
		} else if err == nil {
			err = m.run(ctx)
		}
		switch {
		case ctx.Err() != nil || s.writesFail():
			return ErrUnavailable
		case err != nil:
			tally.failed, failure = tally.failed+1, err
		case m.isBusy:
			tally.inUse++
		}
		if m.hasPublished {
			if tally.migrated++; time.Since(loggedAt) >= progressInterval {
				s.opts.Logger.Info("encrypting what an earlier release stored", "encrypted", tally.migrated)
				loggedAt = time.Now()
			}
		}
		return nil
	})
	return tally, cmp.Or(err, failure)
}

// eachFormat1Hash visits the trees and conversations under a prefix. A log goes with its response, and a lease lapses.
func (s *Store) eachFormat1Hash(ctx context.Context, prefix string, visit func(tenant string, id wire.ID) error) error {
	return s.eachKeyUnder(ctx, prefix, func(key, suffix string) error {
		if h, ok := parseFormat1Key(key + suffix); ok && suffix == "" {
			return visit(h.tenant, h.id)
		}
		return nil
	})
}
