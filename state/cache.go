package state

import (
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// A cache holds trees of nodes, and other values, up to a number of bytes. It
// evicts whole trees, since a node keeps its ancestors alive. It evicts the least
// recently used, since a frequency policy would favour finished threads over live ones.
type cache struct {
	limit int64

	mu sync.Mutex
	// spare entries are evicted first. A pinned tree is the only copy of a thread
	// whose socket is open, so evicting it costs its client a full upload.
	spare, pinned *simplelru.LRU[string, *cacheEntry]
	size          int64 // of the entries in those two
	// oversized is the one pinned tree that may be larger than the whole cache.
	// Without it, such a thread would be uploaded in full on every turn.
	oversized *cacheEntry
}

// A cacheEntry is a tree, or any other value.
type cacheEntry struct {
	key     string
	size    int64
	expires time.Time
	value   any

	nodes map[string]*node // nil for a node that is hidden
	saved map[string]bool  // the nodes that are known to have reached the back end
	owner *Session         // set if the tree ends with a session, and not by time
	pins  map[lane]bool    // the lanes whose latest response is in the tree
}

func (e *cacheEntry) expired() bool { return e.owner == nil && time.Now().After(e.expires) }

func newCache(limit int64) *cache {
	c := &cache{limit: limit}
	uncount := func(_ string, e *cacheEntry) { c.size -= e.size }
	// The only error is for a count that is not positive.
	c.spare, _ = simplelru.NewLRU(math.MaxInt, uncount)
	c.pinned, _ = simplelru.NewLRU(math.MaxInt, uncount)
	return c
}

// keep holds any value, which takes about size bytes.
func (c *cache) keep(key string, value any, size int64, life time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(key)
	c.insert(&cacheEntry{key: key, value: value, size: size + int64(len(key)) + nodeOverhead, expires: time.Now().Add(life)})
}

// kept returns a value that was given to keep, or nil.
func (c *cache) kept(key string) any {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.find(key); e != nil {
		return e.value
	}
	return nil
}

// renew starts an entry's life afresh.
func (c *cache) renew(key string, life time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.find(key); e != nil {
		e.expires = time.Now().Add(life)
	}
}

func (c *cache) drop(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(key)
}

func (c *cache) dropPrefix(prefix string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.removeWhere(func(e *cacheEntry) bool { return strings.HasPrefix(e.key, prefix) })
}

func (c *cache) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.removeWhere((*cacheEntry).expired)
}

// The methods below are for a caller that holds the lock.

// find returns a live entry or nil, and counts as a use of it.
func (c *cache) find(key string) *cacheEntry {
	e, found := c.spare.Get(key)
	if !found {
		e, _ = c.pinned.Get(key)
	}
	if c.oversized != nil && c.oversized.key == key {
		e = c.oversized
	}
	if e != nil && e.expired() {
		c.remove(key)
		return nil
	}
	return e
}

// insert adds an entry that the cache lacks, and evicts what no longer fits.
func (c *cache) insert(e *cacheEntry) {
	switch {
	case e.size > c.limit && len(e.pins) > 0:
		c.oversized = e
		return
	case e.size > c.limit:
		return // It would push out all the others, and then itself.
	case len(e.pins) > 0:
		c.pinned.Add(e.key, e)
	default:
		c.spare.Add(e.key, e)
	}
	c.size += e.size
	for c.size > c.limit {
		if _, _, evicted := c.spare.RemoveOldest(); !evicted {
			c.pinned.RemoveOldest()
		}
	}
}

func (c *cache) remove(key string) {
	c.spare.Remove(key)
	c.pinned.Remove(key)
	if c.oversized != nil && c.oversized.key == key {
		c.oversized = nil
	}
}

func (c *cache) removeWhere(match func(*cacheEntry) bool) {
	for _, e := range append(slices.Concat(c.spare.Values(), c.pinned.Values()), c.oversized) {
		if e != nil && match(e) {
			c.remove(e.key)
		}
	}
}
