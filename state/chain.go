package state

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

// What an item and a node cost in memory besides their bytes.
const itemOverhead, nodeOverhead = 64, 192

// A node is a record in memory, linked to its ancestors. It does not change once
// it is in the cache.
type node struct {
	id      string
	parent  *node
	items   []Item
	outputs int
	count   int   // items in its whole context
	size    int64 // their weight
	saved   bool  // it has reached the back end
}

func newNode(id string, parent *node, items []Item, outputs int) *node {
	n := &node{id: id, parent: parent, items: items, outputs: outputs, count: len(items), size: weigh(items)}
	if parent != nil {
		n.count, n.size = n.count+parent.count, n.size+parent.size
	}
	return n
}

func weigh(items []Item) (size int64) {
	for _, item := range items {
		size += int64(len(item.JSON) + len(item.UpstreamID) + itemOverhead)
	}
	return size
}

// record returns the node as it is stored.
func (n *node) record() record {
	r := record{items: n.items, outputs: n.outputs}
	if n.parent != nil {
		r.parent = n.parent.id
	}
	return r
}

// context returns the items of the node's ancestors, then its own.
func (n *node) context() []Item {
	if n == nil {
		return nil
	}
	items := make([]Item, n.count)
	for ; n != nil; n = n.parent {
		copy(items[n.count-len(n.items):], n.items)
	}
	return items
}

var errHole = fmt.Errorf("%w: its chain has a hole", ErrNotFound)

// A chain says where to find a node and its ancestors.
type chain struct {
	place
	tree wire.ID // of any response in it
	node string
	size int64
	life time.Duration // in the cache
}

// load returns a chain's last node, and reads only the records that the cache
// lacks. It asks for few at first, because a replica that shares a thread with
// another is a turn or two behind.
func (s *Store) load(ctx context.Context, c chain) (n *node, cached bool, err error) {
	const firstBatch, growth, largestBatch = 2, 8, 512
	var records []record
	var batch [][]byte
	next, limit := c.node, firstBatch
	for next != "" {
		if n, _ = s.cache.get(c.key, next); n != nil {
			break
		}
		if len(batch) == 0 {
			err := s.call(ctx, c.size, func(ctx context.Context) (err error) {
				batch, err = s.backend.Walk(ctx, c.key, next, limit)
				return err
			})
			if err != nil {
				return nil, false, err
			}
			limit = min(limit*growth, largestBatch)
		}
		if len(batch) == 0 || len(records) > wire.MaxItems*4 {
			return nil, false, errHole
		}
		r, err := c.decodeRecord(next, batch[0])
		if err != nil {
			return nil, false, err
		}
		records, batch, next = append(records, r), batch[1:], r.parent
	}
	if len(records) == 0 {
		return n, true, nil
	}
	n = link(n, c, records)
	s.cache.add(c.key, n, c.life, nil)
	return n, false, nil
}

// link builds nodes on base from records, which run from the chain's last node back to base.
func link(base *node, c chain, records []record) *node {
	for i, r := range slices.Backward(records) {
		id := c.node
		if i > 0 {
			id = records[i-1].parent
		}
		base = newNode(id, base, r.items, r.outputs)
		base.saved = true
		nameOldNode(base, c.tree)
	}
	return base
}

// loadResponse returns the node that ends a response's context.
func (s *Store) loadResponse(ctx context.Context, f *foundHead) (n *node, cached bool, err error) {
	return s.load(ctx, chain{place: f.place, tree: f.id, node: f.Record, size: f.Size, life: s.retention(f.id.Class)})
}

func (s *Store) retention(class wire.Class) time.Duration {
	if class == wire.Stored {
		return s.opts.Retention
	}
	return s.opts.TransientRetention
}
