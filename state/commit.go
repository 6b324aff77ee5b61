package state

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// Record is what a turn adds.
type Record struct {
	Input, Output []Item

	// Two JSON objects that [Store.Get] returns, kept only for [KeepStored].
	// Settings is for what repeats from turn to turn: a tree keeps each one once.
	Response, Settings []byte
}

// Commit saves the response, so that it can be a parent. A [KeepTransient]
// response that cannot reach the store goes on in memory; that is no error.
// A [KeepStored] one waits a few seconds for the store, since its answer has been paid for.
func (d *Draft) Commit(ctx context.Context, r Record) error {
	if d.turn.Keep == KeepNothing {
		return nil
	}
	n := d.grow(d.id.Node, r)
	var err error
	switch {
	case d.run != nil:
		err = d.finishRun(ctx, n, r)
	case d.conversation != nil:
		err = d.saveInConversation(ctx, n, r)
	case d.id.Class == wire.Stored:
		err = outlast(ctx, saveDeadline(), func() error { return d.save(ctx, n, r) })
	case d.id.Class == wire.Transient && !d.store.writesFail():
		// A failed save is not an error here. The node stays marked as unsaved, and
		// a later turn writes it along with its own.
		_ = d.save(ctx, n, Record{})
	}
	d.committed = err == nil
	if d.movedTo != nil {
		d.movedTo.size.Add(weigh(n.items))
	}
	if d.committed && d.conversation == nil {
		d.remember(n)
	}
	return err
}

// grow returns the node that adds a record to the draft's context.
func (d *Draft) grow(id string, r Record) *node {
	linked := 0
	if d.parent != nil {
		linked = d.parent.count
	}
	added := d.named(r)
	if d.run != nil {
		added = added[len(r.Input):] // A background run saved its input when it started.
	}
	return newNode(id, d.parent, slices.Concat(d.context[linked:], added), len(r.Output))
}

// save writes a node's record, and the head of the finished response.
func (d *Draft) save(ctx context.Context, n *node, r Record) error {
	return d.write(ctx, n, d.newHead(n, r, Finished), r.Settings)
}

// newHead returns the response's head, as a reader will find it once it is written.
func (d *Draft) newHead(n *node, r Record, status Status) *foundHead {
	f := &foundHead{place: placeOf(d.turn.Tenant, d.id), id: d.id}
	f.head = head{Status: status, Record: n.id, Size: n.size, Logged: d.run != nil, Response: r.Response}
	if len(r.Settings) > 0 {
		digest := sha256.Sum256(r.Settings)
		f.Settings = f.settingsName(hex.EncodeToString(digest[:]))
	}
	f.stored = f.encodeHead(d.id.Node, f.head)
	return f
}

// write writes a node's record and the response's head.
//
// The store may lack some of the node's ancestors: their save failed, the store
// lost them, or they are in another tree. Those are then written in the same
// change, so a chain heals, and never has a hole. The first try assumes that none
// is missing, because a save that timed out has often landed all the same.
func (d *Draft) write(ctx context.Context, n *node, f *foundHead, settings []byte) (err error) {
	for base := n.parent; ; base = d.earlierBase(base) {
		err = d.store.apply(ctx, f.key, d.change(n, base, f, settings))
		if base == nil || conflictOf(err) != recordField(base.id) {
			break
		}
	}
	if conflictOf(err) == recordField(n.id) {
		err = nil // This is our own write, which was repeated after its reply was lost.
	}
	n.saved = err == nil
	return err
}

// earlierBase returns the ancestor to build on once the store has proved to lack
// one, or nil to write the whole chain. If the store has lost a record that it
// once had, there is no telling what else it has lost.
func (d *Draft) earlierBase(missing *node) *node {
	if base := d.store.cache.lastKnown(d.cacheKey(d.id), missing, true); base != missing {
		return base
	}
	return nil
}

// change writes n, and those of its ancestors that come after base. It holds only
// if the store has base, which may be nil.
func (d *Draft) change(n, base *node, f *foundHead, settings []byte) kv.Change {
	c := kv.Change{If: []kv.Guard{kv.Absent(recordField(n.id))}, TTL: d.store.retention(d.id.Class)}
	if base != nil {
		c.If = append(c.If, kv.Present(recordField(base.id)))
	}
	// A tree's size counts bytes before compression, since it is compared with the size of a context.
	size := len(f.Response) + nodeOverhead
	for missing := n; missing != base; missing = missing.parent {
		c.Set = append(c.Set, kv.Pair{Field: recordField(missing.id), Value: f.encodeRecord(missing.id, missing.record())})
		size += int(weigh(missing.items))
	}
	c.Set = append(c.Set, kv.Pair{Field: f.field(), Value: f.stored})
	hasSettings := f.Settings == d.settings && base != nil && base == n.parent
	if f.Settings != "" && !hasSettings {
		c.Set = append(c.Set, kv.Pair{Field: f.settingsField(), Value: f.encrypt(f.settingsField(), settings)})
		size += len(settings)
	}
	c.Add = []kv.Counter{{Field: sizeField, N: int64(size)}}
	if d.run != nil && d.run.started != nil {
		c.If = append(c.If, d.run.started.unchanged())
	} else {
		c.Add = append(c.Add, kv.Counter{Field: liveField, N: 1})
	}
	return c
}

// remember caches a node, and pins it if memory has the only copy.
func (d *Draft) remember(n *node) {
	session, name := d.turn.Session, d.turn.Lane
	d.store.cache.add(d.cacheKey(d.id), n, d.store.retention(d.id.Class), func(tree *cacheEntry) {
		switch {
		case session == nil:
		case n.saved:
			delete(tree.pins, lane{session, name})
			session.unpin(name)
		default:
			session.pin(name, tree)
			if d.store.opts.SessionOnly {
				tree.owner = session
			}
		}
	})
}
