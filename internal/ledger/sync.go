package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"time"
)

const (
	// A count takes one syncInterval to reach the store, and one more to reach another replica.
	syncInterval = 300 * time.Millisecond
	// A past day changes only when counts come late, so one is checked in this many rounds.
	pastDayRounds = 10
	// For this long after midnight, yesterday is checked in every round.
	midnightSlack = 15 * time.Minute
	// maxRaces is how often a batch may lose to other replicas before it waits for the next round.
	maxRaces = 8
)

// keepInSync writes and reads the store until ctx ends.
func (l *Ledger) keepInSync(ctx context.Context, loaded func()) {
	_ = l.refresh(ctx, 0) // The next round tries again, and logs a failure.
	loaded()
	ticker := time.NewTicker(syncInterval)
	defer ticker.Stop()
	failing := false
	for round := 1; ; round++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := cmp.Or(l.flush(ctx), l.refresh(ctx, round))
		switch {
		case ctx.Err() != nil, errors.Is(err, ErrChanged):
			continue
		case err != nil && !failing:
			l.log.Warn("usage is counted in memory until the store takes it", "error", err)
		case err == nil && failing:
			l.log.Info("usage is stored again")
		}
		failing = err != nil
	}
}

// flush sends one batch for each day that has unsaved counts.
func (l *Ledger) flush(ctx context.Context) error {
	batches := l.sealBatches()
	return forEachDay(slices.Collect(maps.Keys(batches)), func(_ int, day Day) error {
		err := ErrChanged
		for races := 0; races < maxRaces && errors.Is(err, ErrChanged); races++ {
			err = l.send(ctx, day, batches[day])
		}
		return err
	})
}

// sealBatches returns each day's batch. The fresh counts make a new one only once the last has arrived.
func (l *Ledger) sealBatches() map[Day]*batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	batches := map[Day]*batch{}
	for day, unsaved := range l.unsaved {
		if unsaved.sending == nil {
			l.lastBatch++
			unsaved.sending, unsaved.fresh = &batch{l.lastBatch, unsaved.fresh}, sheet{}
		}
		batches[day] = unsaved.sending
	}
	return batches
}

// send adds a batch to its day's page, unless an earlier attempt turns out to have done so.
func (l *Ledger) send(ctx context.Context, day Day, b *batch) error {
	stored, err := l.read(ctx, day)
	if err != nil {
		return err
	}
	if stored.batch < b.number {
		stored.sheet.addSheet(&b.sheet)
		page := Page{Revision: rand.Text(), Rows: stored.sheet.encodeRows(), Details: stored.sheet.encodeDetails(), Batch: b.number}
		if err := l.storage.Replace(ctx, day, l.writer, stored.revision, page, day.lifeLeft(l.now())); err != nil {
			return err
		}
		stored.revision, stored.batch = page.Revision, page.Batch
	}
	l.learn(day, stored)
	return nil
}

// learn takes in a day's page, and lets go of a batch that the page includes.
func (l *Ledger) learn(day Day, stored storedDay) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.known[day] = knownDay{stored.revision, stored.sheet.tenants}
	unsaved := l.unsaved[day]
	if unsaved == nil || unsaved.sending == nil || unsaved.sending.number > stored.batch {
		return
	}
	unsaved.sending = nil
	if unsaved.fresh.isEmpty() {
		delete(l.unsaved, day)
	}
}

// refresh reads the pages that other replicas have changed.
func (l *Ledger) refresh(ctx context.Context, round int) error {
	known := l.knownRevisions()
	now := l.now()
	check := func(_ int, day Day) error {
		if last, isKnown := known[day]; isKnown {
			if revision, err := l.storage.Revision(ctx, day); err != nil || revision == last {
				return err
			}
		}
		stored, err := l.read(ctx, day)
		if err == nil {
			l.learn(day, stored)
		}
		return err
	}
	// Today goes alone, so that a store that is away costs one wait and not many.
	today := DayOf(now)
	err := check(0, today)
	if err != nil && !errors.Is(err, errUnreadable) {
		return err
	}
	return cmp.Or(err, forEachDay(slices.DeleteFunc(lastDays(now, budgetDays), func(day Day) bool {
		_, isKnown := known[day]
		return day == today || isKnown && !isDue(day, now, round)
	}), check))
}

// isDue reports whether a round checks a day other than today for late counts.
func isDue(day Day, now time.Time, round int) bool {
	return day == DayOf(now.Add(-midnightSlack)) ||
		round%pastDayRounds == 0 && day == daysBefore(now, 1+round/pastDayRounds%budgetDays)
}

// knownRevisions forgets the days that no budget reaches, and returns the revisions of the rest.
func (l *Ledger) knownRevisions() map[Day]string {
	oldest := daysBefore(l.now(), budgetDays)
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.known, func(day Day, _ knownDay) bool { return day < oldest })
	revisions := make(map[Day]string, len(l.known))
	for day, known := range l.known {
		revisions[day] = known.revision
	}
	return revisions
}
