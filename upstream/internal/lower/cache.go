package lower

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// A cache holds the pieces of each thread's latest context. A piece is used
// again only for the very same bytes in memory, so a wrong thread name can cost
// time, but cannot change a request.
type cache struct {
	limit int64

	mu      sync.Mutex
	threads *simplelru.LRU[string, lowered]
	size    int64
}

type lowered struct {
	pieces []*piece // never changed once cached
	size   int64    // with the items' bytes, which the pieces keep alive
}

func newCache(limit int64) *cache {
	c := &cache{limit: limit}
	// The only error is for a count that is not positive.
	c.threads, _ = simplelru.NewLRU(math.MaxInt, func(_ string, l lowered) { c.size -= l.size })
	return c
}

// lower returns a piece for each item, and calls lowerItem only for new ones.
func (c *cache) lower(thread string, items []Item, lowerItem func(int, Item) (*piece, error)) ([]*piece, error) {
	c.mu.Lock()
	before, _ := c.threads.Get(thread)
	c.mu.Unlock()

	now := lowered{pieces: make([]*piece, len(items))}
	for i, item := range items {
		var err error
		if i < len(before.pieces) && sameMemory(before.pieces[i].source, item.JSON) {
			now.pieces[i] = before.pieces[i]
		} else if now.pieces[i], err = lowerItem(i, item); err != nil {
			return nil, err
		}
		now.size += now.pieces[i].weight()
	}
	if thread != "" {
		c.put(thread, now)
	}
	return now.pieces, nil
}

func (c *cache) put(thread string, l lowered) {
	const threadOverhead = 256
	l.size += threadOverhead
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.threads.Remove(thread); l.size > c.limit {
		return
	}
	c.threads.Add(thread, l)
	for c.size += l.size; c.size > c.limit; {
		c.threads.RemoveOldest()
	}
}

func sameMemory(a, b []byte) bool { return len(a) == len(b) && len(a) > 0 && &a[0] == &b[0] }
