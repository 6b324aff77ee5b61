package lower

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/contract"
)

// A thread is a context as it was last lowered. Its slices never change once it is cached.
type thread struct {
	stamps  []stamp // one for each item, kept apart so that checking them is one quick pass
	pieces  []*piece
	prefix  *prefix
	offer   *offer
	size    int64
	adapted adapt.Rules // the adaptations that changed any piece

	droppedFromItems contract.Names
	updates          rawjson.Object // the latest value of each setting that an item has replaced
}

// A stamp tells which item some pieces were made from, and has what each turn must know of them.
type stamp struct {
	first          *byte // keeps the item's bytes alive, so that no other item can come to have this address
	length         int
	at, count      int // where its pieces are; most items have one
	weight         int64
	adapted        adapt.Rules
	dropsOrUpdates bool // few pieces do, so the others need not be read
}

// update makes the thread that of a new context, and lowers only the items that
// it lacks. A piece is used again only for the very same bytes in memory, so a
// wrong thread name can cost time, but cannot change a request.
func (t *thread) update(context []wire.Item, lower func(pieces []*piece, position int) ([]*piece, error)) (err error) {
	const threadOverhead = 1 << 10
	before, count := *t, len(context)
	*t = thread{stamps: make([]stamp, count), pieces: make([]*piece, 0, max(count, len(before.pieces))), prefix: before.prefix, offer: before.offer, size: threadOverhead}
	for i, item := range context {
		s, at := stamp{length: len(item.JSON)}, len(t.pieces)
		if s.length > 0 {
			s.first = &item.JSON[0]
		}
		if i < len(before.stamps) && before.stamps[i].first == s.first && before.stamps[i].length == s.length {
			s = before.stamps[i]
			t.pieces = append(t.pieces, before.pieces[s.at:s.at+s.count]...)
		} else if t.pieces, err = lower(t.pieces, i); err != nil {
			return err
		} else {
			s.describe(t.pieces[at:])
			t.keepPrefixUpTo(at)
		}
		s.at = at
		t.stamps[i], t.size = s, t.size+s.weight
		t.adapted |= s.adapted
		if s.dropsOrUpdates {
			t.droppedFromItems, t.updates = t.droppedFromItems.With(t.pieces[at].dropped...), t.updates.With(t.pieces[at].update...)
		}
	}
	t.keepPrefixUpTo(len(t.pieces))
	return nil
}

// keepPrefixUpTo forgets a prefix that covers more than so many pieces.
func (t *thread) keepPrefixUpTo(pieces int) {
	if t.prefix != nil && t.prefix.pieces > pieces {
		t.prefix = nil
	}
}

// describe notes the pieces that an item has just been lowered to. Only an item with one piece drops or updates anything.
func (s *stamp) describe(pieces []*piece) {
	s.count, s.weight = len(pieces), int64(s.length)
	for _, p := range pieces {
		s.weight, s.adapted = s.weight+p.weight(), s.adapted|p.adapted
		s.dropsOrUpdates = p.dropped != nil || p.update != nil
	}
}

// A cacheKey names a thread as one Lowerer has lowered it. The key of some schemas has no Lowerer.
type cacheKey struct {
	lowerer *Lowerer
	name    string
}

// cached is an entry of a [Cache]: either a thread, or the lowered schemas of one request.
type cached struct {
	thread  thread
	schemas []rawjson.Value
	size    int64
}

// Cache holds the threads and the costly schemas of any number of Lowerers, up to a number of bytes.
// Those include the items' own, which a thread keeps alive.
type Cache struct {
	limit int64

	mu      sync.Mutex
	entries *simplelru.LRU[cacheKey, cached]
	size    int64
}

// NewCache returns an empty cache.
func NewCache(limit int64) *Cache {
	c := &Cache{limit: limit}
	// The only error is for a count that is not positive.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ cacheKey, entry cached) { c.size -= entry.size })
	return c
}

// get returns an empty entry for an unknown name.
func (c *Cache) get(name cacheKey) cached {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, _ := c.entries.Get(name)
	return entry
}

func (c *Cache) put(name cacheKey, entry cached) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(name)
	if entry.size > c.limit {
		return
	}
	c.entries.Add(name, entry)
	for c.size += entry.size; c.size > c.limit; {
		c.entries.RemoveOldest()
	}
}

// Schemas is part of [tools.SchemaCache].
func (c *Cache) Schemas(key string) []rawjson.Value { return c.get(cacheKey{name: key}).schemas }

// KeepSchemas is part of [tools.SchemaCache].
func (c *Cache) KeepSchemas(key string, schemas []rawjson.Value) {
	entry := cached{schemas: schemas}
	for _, schema := range schemas {
		entry.size += int64(len(schema))
	}
	c.put(cacheKey{name: key}, entry)
}
