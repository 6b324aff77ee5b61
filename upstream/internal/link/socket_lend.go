package link

import (
	"context"
	"slices"

	"github.com/statefuld/statefuld/internal/wsconn"
)

// This file keeps the account of a socket's lanes. All but lane need the pool's lock to be held.

// hasRoom reports whether one more lane can be lent.
func (s *socket) hasRoom(isPreferred bool) bool {
	switch {
	case s.hasEnded() || s.isDraining.Load():
		return false
	case !s.isShared():
		return s.lent == 0
	case isPreferred:
		return s.lent < wsconn.MaxLanes
	}
	return s.lent < usualLanes
}

// lend takes the preferred lane if it is idle, else the most recently used, else a new one.
func (s *socket) lend(b borrower, prefer uint64) *lane {
	if len(s.idle) == 0 {
		s.idle = append(s.idle, s.newLane())
	}
	i := slices.IndexFunc(s.idle, func(l *lane) bool { return l.ID() == prefer })
	if i < 0 {
		i = len(s.idle) - 1
	}
	l := s.idle[i]
	s.idle = slices.Delete(s.idle, i, i+1)
	s.lent++
	s.stopExpiry()
	l.isLent, l.thread = true, b.thread
	l.inbox.setIdle(false)
	return l
}

func (s *socket) newLane() *lane {
	l := &lane{socket: s, number: s.nextLane, inbox: newInbox()}
	s.nextLane++
	l.life, l.end = context.WithCancelCause(s.life)
	if s.isShared() {
		l.inbox.freed = l.credit
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lanes[l.number] = l
	return l
}

// takeBack keeps a lane for the next borrower, or hangs it up if it has ended. It reports whether it was lent.
func (s *socket) takeBack(l *lane) (wasLent bool) {
	if wasLent, l.isLent = l.isLent, false; wasLent {
		s.lent--
	}
	s.idle = slices.DeleteFunc(s.idle, func(other *lane) bool { return other == l })
	if !l.hasEnded() {
		l.inbox.setIdle(true)
		s.idle = append(s.idle, l)
	} else if s.isShared() && s.lane(l.number) != nil {
		s.notify(wsconn.Record{Op: wsconn.HangUp, Lane: l.number})
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.lanes, l.number)
	}
	return wasLent
}

func (s *socket) stopExpiry() {
	if s.expiry != nil {
		s.expiry.Stop()
	}
}

// lane returns nil if no such lane is open.
func (s *socket) lane(number uint64) *lane {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lanes[number]
}
