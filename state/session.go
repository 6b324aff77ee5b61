package state

import "github.com/google/uuid"

// A Session stands for one connection. Where memory holds the only copy of a
// chain, the latest response of each of the session's lanes is safe from
// eviction until the session is closed. It is safe for concurrent use.
type Session struct {
	store *Store
	id    string
	pins  map[string]string // the key of each lane's tree; guarded by the cache's lock
}

// NewSession returns a session, which must be closed.
func (s *Store) NewSession() *Session {
	return &Session{store: s, id: uuid.NewString(), pins: map[string]string{}}
}

// Close releases what the session holds. Finish its drafts first.
func (s *Session) Close() {
	c := s.store.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	for lane := range s.pins {
		s.unpin(lane)
	}
	if s.store.opts.SessionOnly {
		c.removeWhere(func(t *tree) bool { return t.owner == s })
	}
}

// pin makes t the lane's tree. The caller holds the cache's lock.
func (s *Session) pin(lane, key string, t *tree) {
	s.unpin(lane)
	s.pins[lane], s.store.cache.pinned[key] = key, t
	t.pins++
}

// unpin lets go of the lane's tree. The caller holds the cache's lock.
func (s *Session) unpin(lane string) {
	key, pinned := s.pins[lane], s.store.cache.pinned
	if t := pinned[key]; t != nil {
		if t.pins--; t.pins <= 0 {
			delete(pinned, key)
		}
	}
	delete(s.pins, lane)
}
