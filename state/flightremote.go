package state

import (
	"context"
	"strconv"
	"time"
)

// A remoteReader reads the flight of another process.
type remoteReader struct {
	follower
	name      flightName
	deliver   func([][]byte) error
	after     int // the number of events that its caller had
	first     int // the number of events before the log's first
	passed    int // the number of the log's entries that it has seen
	ownerMark string
	aliveAt   time.Time
	askedAt   time.Time
}

func (s *Store) readSharedFlight(ctx context.Context, name flightName, after int, each func([][]byte) error) error {
	switch owner, err := s.claim(ctx, name, neverStarted); {
	case err != nil:
		return err
	case owner == neverStarted:
		return ErrNotFound
	}
	if err := each(nil); err != nil {
		return err
	}
	r := &remoteReader{follower: follower{store: s, logPlace: name.log()}, name: name, deliver: each, after: after, aliveAt: time.Now()}
	r.each = r.deliverNew
	return r.pollUntil(ctx, func() (bool, error) { return r.poll(ctx) })
}

func (r *remoteReader) deliverNew(entries [][]byte) error {
	known := min(max(r.after-r.first-r.passed, 0), len(entries))
	if r.passed += len(entries); known == len(entries) {
		return nil
	}
	return r.deliver(entries[known:])
}

// poll gives what is new in the log, and reports whether that was the end of it.
func (r *remoteReader) poll(ctx context.Context) (isWhole bool, err error) {
	if time.Since(r.askedAt) >= markInterval {
		// A mark that fails is no reason to stop, as the store may have the log all the same.
		if err := r.store.signalFlight(ctx, r.name, readerField); !isAway(err) {
			r.askedAt = time.Now()
		}
	}
	values, err := r.store.get(ctx, r.key, 0, ownerField, aliveField, firstField)
	if err != nil {
		r.aliveAt = time.Now() // The owner cannot write its mark either.
		return false, err
	}
	if mark := string(values[1]); mark != r.ownerMark {
		r.ownerMark, r.aliveAt = mark, time.Now()
	}
	r.first, _ = strconv.Atoi(string(values[2])) // It is absent until the owner has begun the log.
	if owner := string(values[0]); owner == "" || owner == dropped || r.first > r.after {
		return false, ErrGone
	}
	isSilent := time.Since(r.aliveAt) > leaseLife
	if values[2] != nil {
		isWhole, err = r.read(ctx)
	}
	if err == nil && !isWhole && isSilent {
		return false, ErrGone
	}
	return isWhole, err
}
