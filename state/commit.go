package state

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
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
		_, err = d.save(ctx, n, r, Finished)
	case d.id.Class == wire.Transient && !d.store.resting():
		_, _ = d.save(ctx, n, Record{}, Finished) // n.saved tells, and a later turn makes up for it
	}
	if d.committed = err == nil; d.committed && d.conversation == nil {
		d.remember(n)
	}
	return err
}

// grow returns the node that adds a record to the draft's context.
func (d *Draft) grow(id string, r Record) *node {
	inherited := 0
	if d.parent != nil {
		inherited = d.parent.count
	}
	if d.run != nil {
		r.Input = nil // saved at the start
	}
	return newNode(id, d.parent, slices.Concat(d.context[inherited:], r.Input, r.Output), len(r.Output))
}

// save writes a node's record and the response's head, and returns the head. The
// record holds only what is new if the store has the parent, and else the whole
// context: so a chain heals, and never has a hole.
func (d *Draft) save(ctx context.Context, n *node, r Record, status Status) (head, error) {
	h := head{Version: formatVersion, Status: status, Record: n.id, Size: n.size, Logged: d.run != nil, Response: r.Response}
	if len(r.Settings) > 0 {
		digest := sha256.Sum256(r.Settings)
		h.Settings = hex.EncodeToString(digest[:])
	}
	key := keyOf(d.turn.Tenant, d.id)
	var err error
	if n.parent != nil && n.parent.saved {
		err = d.store.apply(ctx, key, d.change(n, h, r.Settings, true))
	}
	if n.parent == nil || !n.parent.saved || conflictOf(err) != "" && conflictOf(err) != recordField(n.id) {
		err = d.store.apply(ctx, key, d.change(n, h, r.Settings, false))
	}
	if conflictOf(err) == recordField(n.id) {
		err = nil // our own write, repeated after its reply was lost
	}
	n.saved = err == nil
	return h, err
}

func (d *Draft) change(n *node, h head, settings []byte, linked bool) kv.Change {
	c := kv.Change{If: []kv.Guard{kv.Absent(recordField(n.id))}, TTL: d.store.retention(d.id.Class)}
	r := record{items: n.items, outputs: n.outputs}
	if linked {
		r.parent = n.parent.id
		c.If = append(c.If, kv.Present(recordField(r.parent)))
	} else {
		r.items = n.context()
	}
	c.Set = []kv.Pair{{Field: recordField(n.id), Value: r.encode()}, {Field: headPrefix + d.id.Node, Value: rawjson.Marshal(h)}}
	if h.Settings != "" && (!linked || h.Settings != d.settings) {
		c.Set = append(c.Set, kv.Pair{Field: settingsPrefix + h.Settings, Value: settings})
	}
	c.Add = []kv.Counter{{Field: sizeField, N: c.Size()}}
	if d.run != nil && d.run.started != nil {
		c.If = append(c.If, d.run.started.unchanged())
	} else {
		c.Add = append(c.Add, kv.Counter{Field: liveField, N: 1})
	}
	return c
}

// remember caches a node, and pins it if memory has the only copy.
func (d *Draft) remember(n *node) {
	key, session := d.cacheKey(d.id), d.turn.Session
	d.store.cache.add(key, n, d.store.retention(d.id.Class), func(t *tree) {
		switch {
		case session == nil:
		case n.saved:
			session.unpin(d.turn.Lane)
		default:
			session.pin(d.turn.Lane, key, t)
			if d.store.opts.SessionOnly {
				t.owner = session
			}
		}
	})
}
