package state

import (
	"context"
	"sync/atomic"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// A tree expires as a whole, so one that is always in use would keep all of its
// abandoned branches for good. Once it holds far more than the context in use,
// new responses go to another tree, which gets a copy of their ancestors. They do
// the same when they are kept in another way than their parent.
const treeAllowance, treeFactor = 16 << 20, 4

// treeLimit is the size past which a tree takes no more children of a node.
func treeLimit(parent *node) int64 { return treeAllowance + treeFactor*parent.size }

// A successor is the tree that takes the responses that leave another. They share
// it, so that many children of one large parent need only one copy of that parent.
// Each replica has successors of its own.
type successor struct {
	id   wire.ID
	size atomic.Int64 // about how much has been put in it
}

// moveToSuccessor gives the draft an id in the successor of its parent's tree.
func (d *Draft) moveToSuccessor(from wire.ID) {
	s, name := d.store, d.cacheKey(from)+" moved to "+string(d.id.Class)
	next, _ := s.cache.kept(name).(*successor)
	toCopy := d.parent.size
	if next != nil {
		if shared := s.cache.lastKnown(d.cacheKey(next.id), d.parent, false); shared != nil {
			toCopy -= shared.size
		}
	}
	// A successor is left half empty, or its own children would have to move at once.
	if next == nil || next.size.Load()+toCopy > treeLimit(d.parent)/2 {
		next, toCopy = &successor{id: d.id}, d.parent.size
		s.cache.keep(name, next, 0, s.retention(d.id.Class))
	}
	next.size.Add(toCopy)
	d.id, d.movedTo = next.id.Sibling(), next
}

// renewTree keeps a parent alive whose child will be saved elsewhere, or not at
// all. If the store cannot be written just now, a later turn will do it.
func (d *Draft) renewTree(ctx context.Context, id wire.ID) {
	s, life := d.store, d.store.retention(id.Class)
	s.cache.renew(d.cacheKey(id), life)
	if id.Class == wire.Stored || id.Class == wire.Transient && !s.writesFail() {
		_ = s.apply(ctx, keyOf(d.turn.Tenant, storedName(id)), kv.Change{If: []kv.Guard{kv.Present(liveField)}, TTL: life})
	}
}
