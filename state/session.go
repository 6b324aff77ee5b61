package state

import "github.com/google/uuid"

// A Session stands for one connection. Where memory holds the only copy of a
// chain, the latest response of each of the session's lanes is evicted only when
// nothing else is left to evict. It is safe for concurrent use.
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
	for name := range s.pins {
		s.unpin(name)
	}
	if s.store.opts.SessionOnly {
		c.removeWhere(func(e *cacheEntry) bool { return e.owner == s })
	}
}

// A lane is one series of turns on a connection.
type lane struct {
	session *Session
	name    string
}

// pin makes a tree that of a lane. The caller holds the cache's lock, and is about to insert the tree.
func (s *Session) pin(name string, tree *cacheEntry) {
	s.unpin(name)
	s.pins[name], tree.pins[lane{s, name}] = tree.key, true
}

// unpin lets go of a lane's tree, which may have been evicted. The caller holds the cache's lock.
func (s *Session) unpin(name string) {
	c := s.store.cache
	if tree := c.find(s.pins[name]); tree != nil {
		c.remove(tree.key)
		delete(tree.pins, lane{s, name})
		c.insert(tree)
	}
	delete(s.pins, name)
}
