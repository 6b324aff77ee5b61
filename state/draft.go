package state

import (
	"context"
	"fmt"

	"github.com/statefuld/statefuld/internal/wire"
)

// Keep says how long a response is kept.
type Keep int

const (
	// KeepStored is store:true. The response is in the store when Commit returns.
	KeepStored Keep = iota
	// KeepTransient is store:false on a connection. The response can be a parent
	// for a while, but cannot be retrieved, and is never written to a file.
	KeepTransient
	// KeepNothing is for a response that will never be a parent.
	KeepNothing
)

// Turn says what a new response follows, and how it is kept.
type Turn struct {
	Tenant string // nobody else can reach the response
	Keep   Keep

	// At most one of these: the id of an earlier response, or of a conversation.
	Parent, Conversation string

	Session *Session // the connection that asks, if any
	Lane    string
}

// A Draft is a response that is being made. Close it when it is done with,
// committed or not. Its methods are for one goroutine.
type Draft struct {
	store *Store
	turn  Turn
	id    wire.ID

	context   []Item
	inherited int // how many items come before the turn's input
	cached    bool
	parent    *node      // nil if the record holds its whole context
	movedTo   *successor // set if the draft is not in its parent's tree
	settings  string     // the name of settings that the tree is known to have

	conversation *lockedConversation
	run          *run
	committed    bool
}

// Begin loads the context of a new response and mints its id.
func (s *Store) Begin(ctx context.Context, t Turn) (*Draft, error) {
	d := &Draft{store: s, turn: t, id: wire.NewID(s.classOf(t.Keep)), cached: true}
	if t.Keep == KeepStored {
		// It is better to fail now than after the model has been paid.
		if err := s.checkWritable(ctx); err != nil {
			return nil, err
		}
	}
	var err error
	switch {
	case t.Conversation != "":
		err = d.followConversation(ctx)
	case t.Parent != "":
		err = d.followParent(ctx)
	}
	if err != nil {
		d.release()
		return nil, err
	}
	d.inherited = len(d.context)
	return d, nil
}

func (s *Store) classOf(k Keep) wire.Class {
	switch {
	case k == KeepStored:
		return wire.Stored
	case k == KeepTransient && s.shared && !s.opts.SessionOnly:
		return wire.Transient
	}
	return wire.Unstored
}

// ID returns the response's id.
func (d *Draft) ID() string { return d.id.String() }

// Context returns the items that come before the turn's input. Do not change it.
func (d *Draft) Context() []Item { return d.context }

// Cached reports whether all of the context was in memory.
func (d *Draft) Cached() bool { return d.cached }

// cacheKey is the store's key. A tree that is never stored needs no such disguise,
// and its key is narrowed to the session where that is all who may know.
func (d *Draft) cacheKey(id wire.ID) string {
	if id.Class != wire.Unstored {
		return keyOf(d.turn.Tenant, storedName(id))
	}
	key := keyOf(d.turn.Tenant, string(id.Class)+id.Tree)
	if d.store.opts.SessionOnly && d.turn.Session != nil {
		return key + d.turn.Session.id
	}
	return key
}

func (d *Draft) followParent(ctx context.Context) error {
	id, ok := wire.ParseID(d.turn.Parent)
	if !ok || id.Class == wire.Conversation {
		return ErrNotFound
	}
	treeSize, err := d.loadParent(ctx, id)
	if err != nil {
		return err
	}
	d.context = d.parent.context()
	if id.Class == d.id.Class && treeSize <= treeLimit(d.parent) && d.turn.Keep != KeepNothing {
		d.id = id.Sibling()
		return nil
	}
	d.renewTree(ctx, id)
	if d.turn.Keep != KeepNothing {
		d.settings = "" // The parent's tree has the settings, but its successor may not.
		d.moveToSuccessor(id)
	}
	return nil
}

// loadParent sets the draft's parent, and returns the size of the tree that it is in.
func (d *Draft) loadParent(ctx context.Context, id wire.ID) (treeSize int64, err error) {
	// A stored response may have been deleted at another replica, so its head is always read.
	if id.Class != wire.Stored {
		d.parent, treeSize = d.store.cache.get(d.cacheKey(id), id.Node)
	}
	switch {
	case d.parent != nil:
		return treeSize, nil
	case id.Class == wire.Unstored:
		return 0, ErrNotFound
	}
	f, err := d.store.readHead(ctx, d.turn.Tenant, id)
	if err != nil {
		return 0, err
	}
	if f.Status != Finished && f.Status != Cancelled { // A cancelled run's record ends with its input.
		return 0, fmt.Errorf("%w: it is %s", ErrNotFound, f.Status)
	}
	d.settings = f.Settings
	d.parent, d.cached, err = d.store.loadResponse(ctx, f)
	return f.treeSize, err
}

// Close ends the draft. It may be called more than once.
func (d *Draft) Close() {
	if id, ok := wire.ParseID(d.turn.Parent); ok && id.Class == wire.Unstored && d.store.opts.SessionOnly && !d.committed {
		d.store.cache.hide(d.cacheKey(id), id.Node)
	}
	d.release()
}

func (d *Draft) release() {
	if d.run != nil {
		d.run.stop()
	}
	if d.conversation != nil {
		d.conversation.lease.release()
	}
}
