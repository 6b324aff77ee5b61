package state

import (
	"context"
	"crypto/rand"
	"strconv"
	"time"

	"github.com/statefuld/statefuld/state/internal/kv"
)

// In a shared store a flight has one hash, which at first only names the process that owns it. Once
// its reader is lost, or asks at another replica, the hash becomes a log like a background run's.
// The owner and that reader each write a new mark now and then, to show that they are still there.
const (
	firstField  = "first"  // the number of events that came before the log's first
	aliveField  = "alive"  // the owner's mark
	readerField = "reader" // the reader's mark
	cancelField = "cancel"

	// These stand in place of the owner.
	neverStarted, dropped = "never", "dropped"

	markInterval   = time.Second
	remotePresence = 3 * markInterval // how long a reader's mark counts
	flightLogLife  = flightPatience + time.Minute
)

// key is that of a log, so that it is deleted with its tenant.
func (n flightName) key() string { return logKey(keyOf(n.tenant, n.stored), n.id.Node) }

func (n flightName) log() logPlace { return placeOf(n.tenant, n.id).logOf(n.id.Node) }

func (s *Store) sharesFlights() bool { return s.shared && !s.opts.SessionOnly }

// claim gives a flight's name an owner unless it has one, and returns the one that it has.
func (s *Store) claim(ctx context.Context, name flightName, owner string) (string, error) {
	err := s.apply(ctx, name.key(), kv.Change{
		If: []kv.Guard{kv.Absent(ownerField)}, Set: []kv.Pair{{Field: ownerField, Value: []byte(owner)}}, TTL: min(logLife, s.opts.TransientRetention),
	})
	if err == nil || isAway(err) {
		return owner, err
	}
	values, err := s.get(ctx, name.key(), 0, ownerField)
	if err != nil || values[0] == nil {
		return owner, err
	}
	return string(values[0]), nil
}

// claimFlight reports whether a flight may run here. While the store is away it may, and only this replica can resume it.
func (s *Store) claimFlight(ctx context.Context, name flightName) bool {
	if !s.sharesFlights() || s.writesFail() {
		return true
	}
	owner, _ := s.claim(ctx, name, s.process.id)
	return owner == s.process.id
}

// signalFlight writes a new mark in a field, and wakes the flight's owner to look at it.
func (s *Store) signalFlight(ctx context.Context, name flightName, field string) error {
	values, err := s.get(ctx, name.key(), 0, ownerField)
	if err != nil {
		return err
	}
	owner := string(values[0])
	if owner == "" || owner == neverStarted || owner == dropped {
		return nil
	}
	if err := s.markFlight(ctx, name, field); err != nil {
		return err
	}
	return s.wakeProcess(ctx, owner, name.stored)
}

func (s *Store) markFlight(ctx context.Context, name flightName, field string) error {
	err := s.apply(ctx, name.key(), kv.Change{If: []kv.Guard{kv.Present(ownerField)}, Set: []kv.Pair{{Field: field, Value: []byte(rand.Text())}}})
	if conflictOf(err) != "" {
		return ErrGone
	}
	return err
}

// look acts on what another replica has asked of a flight.
func (f *Flight) look(ctx context.Context) {
	values, err := f.store.get(ctx, f.name.key(), 0, readerField, cancelField)
	if err != nil {
		return // The other replica asks again.
	}
	all := f.store.flights
	all.mu.Lock()
	defer all.mu.Unlock()
	switch mark := string(values[0]); {
	case values[1] != nil:
		all.drop(f)
	case mark != "" && mark != f.remoteMark:
		f.remoteMark, f.remoteSeenAt, f.lastRead = mark, time.Now(), time.Now()
		f.share()
		f.watchAbsence()
		f.announce()
	}
}

// share starts to copy a flight's events to the store. It needs the lock to be held.
func (f *Flight) share() {
	s := f.store
	if !s.sharesFlights() || f.log != nil || f.isDropped || s.flights.isClosed {
		return
	}
	f.log = &logWriter{store: s, logPlace: f.name.log(), lifetime: flightLogLife, changed: make(chan struct{})}
	f.log.append(f.events)
	c := &flightCopy{Flight: f, skipped: f.first}
	s.workers.Go(func() { c.keep(s.working) })
}

// A flightCopy writes the store's copy of a flight.
type flightCopy struct {
	*Flight
	skipped  int // the events that had been dropped before it began
	markedAt time.Time
	isWhole  bool
}

// keep keeps the copy up to date until the flight is dropped, or ctx ends. A
// whole copy outlives this process. Any other is removed, so that nobody waits for it.
func (c *flightCopy) keep(ctx context.Context) {
	s, lasting := c.store, context.WithoutCancel(ctx)
	s.process.running.Add(1)
	defer s.process.running.Add(-1)
	var err error
	for isLast := false; ; isLast = pause(ctx, s.flushPace()) != nil {
		err = s.process.upkeep.do(lasting, c.update)
		if isLast || err != nil && (!isOutage(err) || c.log.unwritten() > s.flights.tenantLimit.bytes) {
			break
		}
	}
	c.log.release()
	if isOutage(err) || err == nil && c.isWhole {
		return
	}
	if s.apply(lasting, c.log.key, kv.Change{Drop: true}) == nil { // If these fail, the copy expires.
		_, _ = s.claim(lasting, c.name, dropped)
	}
}

func (c *flightCopy) update(ctx context.Context) error {
	s := c.store
	s.flights.mu.Lock()
	length, hasEnded, isDropped := c.length(), c.hasEnded, c.isDropped
	s.flights.mu.Unlock()
	switch {
	case isDropped:
		return ErrGone
	case s.writesFail():
		return ErrUnavailable
	case c.isWhole:
		return nil
	case time.Since(c.markedAt) >= markInterval:
		err := c.log.note(ctx, kv.Pair{Field: firstField, Value: []byte(strconv.Itoa(c.skipped))}, kv.Pair{Field: aliveField, Value: []byte(rand.Text())})
		if err != nil {
			return err
		}
		c.markedAt = time.Now()
	}
	if err := c.log.flush(ctx, hasEnded); err != nil {
		return err
	}
	c.isWhole = hasEnded
	c.noteShared(length)
	return nil
}

// noteShared counts events that are in the store as sent, if somebody is reading them there.
func (f *Flight) noteShared(n int) {
	f.store.flights.mu.Lock()
	defer f.store.flights.mu.Unlock()
	if time.Since(f.remoteSeenAt) < remotePresence {
		f.noteSent(n)
	}
}
