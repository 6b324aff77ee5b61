package state

import (
	"context"
	"errors"

	"github.com/statefuld/statefuld/internal/wire"
)

// lastResponse is a stored response whose context is the start of a
// conversation's. The next turn's record follows it, and so holds only what is new.
type lastResponse struct {
	ID    string `json:"id"`
	Count int    `json:"count"` // of the items in that context
}

// A lockedConversation is one that a draft will add to.
type lockedConversation struct {
	lease    *lease
	step     int   // of the conversation when it was locked
	addition *edit // of the turn's items

	id         wire.ID
	deletedIDs map[string]bool
}

// followConversation loads a conversation as the draft's context, and locks it
// if the turn is to be added.
func (d *Draft) followConversation(ctx context.Context) error {
	s, t := d.store, d.turn
	if t.Keep != KeepStored {
		return s.viewConversation(ctx, t.Tenant, t.Conversation, func(v *view, cached bool) error {
			d.context, d.cached = v.context(), cached
			return nil
		})
	}
	c, err := s.readConversation(ctx, t.Tenant, t.Conversation)
	if err != nil {
		return err
	}
	c, err = d.lock(ctx, c.key)
	if err != nil {
		return err
	}
	// A response from format 1 is not built on, because its copies of the items lack their names.
	if c.Last != nil && c.Last.Count <= len(d.context) && (c.Last.Count == 0 || !hasOldName(d.context[c.Last.Count-1])) {
		if last, ok := wire.ParseID(c.Last.ID); ok {
			d.id, d.parent = last.Sibling(), newNode(last.Node, nil, d.context[:c.Last.Count], 0)
			d.parent.saved = true // If it has expired since, the commit finds out and writes it again.
		}
	}
	return nil
}

// lock takes the lease, and writes it in the head. A turn whose lease has lapsed
// and been taken then cannot commit. The context is loaded in the same edit, so
// it is exactly that of the head which lock returns.
func (d *Draft) lock(ctx context.Context, key string) (*conversationState, error) {
	s := d.store
	lease, err := s.acquire(ctx, lockKey(key), nil)
	if errors.Is(err, ErrLocked) {
		// A turn that has just been cancelled takes a moment to notice.
		if err := pause(ctx, 2*watchInterval); err != nil {
			return nil, err
		}
		lease, err = s.acquire(ctx, lockKey(key), nil)
	}
	if err != nil {
		return nil, err
	}
	d.conversation = &lockedConversation{lease: lease, addition: newEdit()}
	return s.editConversation(ctx, d.turn.Tenant, d.turn.Conversation, newEdit(), func(c *conversationState) ([]numberedRecord, error) {
		v, cached, err := s.loadView(ctx, c)
		if err != nil {
			return nil, err
		}
		d.context, d.cached = v.context(), d.cached && cached
		d.conversation.step, d.conversation.id, d.conversation.deletedIDs = c.step(), c.id, v.deletedIDs()
		c.Lock = lease.token
		return nil, nil
	})
}

// saveInConversation saves the response, and takes it back if the conversation
// will not have it: a turn that has failed must leave nothing.
func (d *Draft) saveInConversation(ctx context.Context, n *node, r Record) error {
	deadline := saveDeadline()
	if err := outlast(ctx, deadline, func() error { return d.save(ctx, n, r) }); err != nil {
		return err
	}
	err := outlast(ctx, deadline, func() error { return d.addToConversation(ctx, n, r) })
	if err != nil {
		_ = d.store.Delete(ctx, d.turn.Tenant, d.ID()) // If this fails too, the response is left to expire.
	}
	return err
}

// addToConversation adds the turn's items and unlocks the conversation. It adds
// them once, however often it is called.
func (d *Draft) addToConversation(ctx context.Context, n *node, r Record) error {
	l, items := d.conversation, d.named(r)
	_, err := d.store.editConversation(ctx, d.turn.Tenant, d.turn.Conversation, l.addition, func(c *conversationState) ([]numberedRecord, error) {
		if c.Lock != l.lease.token {
			if len(items) == 0 {
				return nil, nil // An earlier try may have unlocked it, and the journal has no entry for adding nothing.
			}
			return nil, ErrLocked
		}
		c.Lock, c.Last = "", nil
		if c.step() == l.step { // no item was added or deleted during the turn
			c.Last = &lastResponse{d.ID(), n.count}
		}
		return c.add(items, d.store.opts.MaxConversationSize)
	})
	return err
}
