package state

import (
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// A cache holds trees of nodes, up to a number of bytes. It evicts whole trees,
// since a node keeps its ancestors alive; and the least recently used, since a
// frequency policy would favour finished threads over live ones.
type cache struct {
	limit int64

	mu     sync.Mutex
	recent *simplelru.LRU[string, *tree]
	size   int64            // of the trees in recent
	pinned map[string]*tree // stay whether or not they are in recent
}

type tree struct {
	nodes   map[string]*node // nil for one that is hidden
	size    int64
	expires time.Time
	owner   *Session // if it is to end with one, and not by time
	pins    int
}

func (t *tree) expired() bool { return t.owner == nil && time.Now().After(t.expires) }

func newCache(limit int64) *cache {
	c := &cache{limit: limit, pinned: map[string]*tree{}}
	// The only error is for a count that is not positive.
	c.recent, _ = simplelru.NewLRU(math.MaxInt, func(_ string, t *tree) { c.size -= t.size })
	return c
}

// find returns a live tree, or nil. The caller holds the lock.
func (c *cache) find(key string) *tree {
	t, ok := c.recent.Get(key)
	if !ok {
		t = c.pinned[key]
	}
	if t != nil && t.expired() {
		c.remove(key)
		return nil
	}
	return t
}

func (c *cache) remove(key string) {
	c.recent.Remove(key)
	delete(c.pinned, key)
}

// get returns a node or nil, and the size of its tree.
func (c *cache) get(key, id string) (*node, int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.find(key); t != nil {
		return t.nodes[id], t.size
	}
	return nil, 0
}

// add puts in a node and its ancestors, and renews the tree's life. If holder is
// not nil, it is told of the tree before anything is evicted.
func (c *cache) add(key string, n *node, life time.Duration, holder func(*tree)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.find(key)
	if t == nil {
		t = &tree{nodes: map[string]*node{}, size: nodeOverhead}
	}
	c.recent.Remove(key)
	for ; n != nil; n = n.parent {
		if _, known := t.nodes[n.id]; known {
			break
		}
		t.nodes[n.id], t.size = n, t.size+weigh(n.items)+nodeOverhead
	}
	t.expires = time.Now().Add(life)
	if holder != nil {
		holder(t)
	}
	if t.size > c.limit {
		return // it would push out all the others, and then itself
	}
	c.recent.Add(key, t)
	for c.size += t.size; c.size > c.limit; {
		c.recent.RemoveOldest()
	}
}

// hide makes a node unknown, but leaves its items to its descendants.
func (c *cache) hide(key, id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.find(key); t != nil {
		t.nodes[id] = nil
	}
}

func (c *cache) drop(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(key)
}

func (c *cache) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.removeWhere((*tree).expired)
}

// removeWhere removes the trees that match. The caller holds the lock.
func (c *cache) removeWhere(match func(*tree) bool) {
	for _, key := range c.recent.Keys() {
		if t, _ := c.recent.Peek(key); match(t) {
			c.remove(key)
		}
	}
	for key, t := range c.pinned {
		if match(t) {
			c.remove(key)
		}
	}
}
