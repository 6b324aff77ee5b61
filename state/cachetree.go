package state

import (
	"time"
)

// get returns a node or nil, and the size of its tree.
func (c *cache) get(key, id string) (*node, int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.find(key); e != nil {
		return e.nodes[id], e.size
	}
	return nil, 0
}

// lastKnown returns the nearest of n and its ancestors that a tree has, or nil.
// With mustBeSaved, the back end must be known to have it too.
func (c *cache) lastKnown(key string, n *node, mustBeSaved bool) *node {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.find(key)
	for ; e != nil && n != nil; n = n.parent {
		if e.saved[n.id] || !mustBeSaved && e.nodes[n.id] != nil {
			return n
		}
	}
	return nil
}

// add puts a node and its ancestors in a tree, and renews the tree's life. If
// holder is not nil, it is told of the tree before anything is evicted.
func (c *cache) add(key string, n *node, life time.Duration, holder func(*cacheEntry)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.find(key)
	if e == nil {
		e = &cacheEntry{key: key, nodes: map[string]*node{}, saved: map[string]bool{}, pins: map[lane]bool{}, size: nodeOverhead}
	}
	c.remove(key)
	if n.saved { // A record is written only after its ancestors.
		for ancestor := n; ancestor != nil && !e.saved[ancestor.id]; ancestor = ancestor.parent {
			e.saved[ancestor.id] = true
		}
	}
	for ; n != nil; n = n.parent {
		if _, known := e.nodes[n.id]; known {
			break
		}
		e.nodes[n.id] = n
		e.size += weigh(n.items) + nodeOverhead
	}
	e.expires = time.Now().Add(life)
	if holder != nil {
		holder(e)
	}
	c.insert(e)
}

// hide makes a node unknown, but leaves its items to its descendants.
func (c *cache) hide(key, id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.find(key); e != nil {
		e.nodes[id] = nil
	}
}
