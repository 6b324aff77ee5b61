package state

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// lastResponse is a stored response whose context is the start of a
// conversation's. The next turn's record follows it, and so holds only what is new.
type lastResponse struct {
	ID    string `json:"id"`
	Count int    `json:"count"` // of the items in that context
}

// A lockedConversation is one that a draft will add to.
type lockedConversation struct {
	lease *lease
	begun *conversationState // as the turn saw it
}

// followConversation loads a conversation as the draft's context, and locks it
// if the turn is to be added.
func (d *Draft) followConversation(ctx context.Context) error {
	s, t := d.store, d.turn
	c, err := s.readConversation(ctx, t.Tenant, t.Conversation)
	if err == nil && t.Keep == KeepStored {
		c, err = d.lock(ctx, c)
	}
	if err != nil {
		return err
	}
	n, cached, err := s.loadItems(ctx, c)
	if err != nil {
		return err
	}
	d.cached = cached
	d.context = slices.DeleteFunc(n.context(), func(item Item) bool { return len(item.JSON) == 0 })
	if c.Last != nil && t.Keep == KeepStored && c.Last.Count <= len(d.context) {
		if last, ok := wire.ParseID(c.Last.ID); ok {
			d.id, d.parent = last.Sibling(), newNode(last.Node, nil, d.context[:c.Last.Count], 0)
			d.parent.saved = true // if it has gone since, the commit finds out
		}
	}
	return nil
}

// lock takes the lease, and writes it in the head. A turn whose lease has lapsed
// and been taken then cannot commit.
func (d *Draft) lock(ctx context.Context, c *conversationState) (*conversationState, error) {
	lease, err := d.store.acquire(ctx, c.key+":lock", nil)
	if errors.Is(err, ErrLocked) {
		// A turn that has just been cancelled takes a moment to notice.
		time.Sleep(2 * watchInterval)
		lease, err = d.store.acquire(ctx, c.key+":lock", nil)
	}
	if err != nil {
		return nil, err
	}
	d.conversation = &lockedConversation{lease: lease}
	d.conversation.begun, err = d.store.editConversation(ctx, d.turn.Tenant, d.turn.Conversation, func(c *conversationState) ([]kv.Pair, error) {
		c.Lock = lease.token
		return nil, nil
	})
	return d.conversation.begun, err
}

// saveInConversation saves the response, and takes it back if the conversation
// will not have it: a turn that has failed must leave nothing.
func (d *Draft) saveInConversation(ctx context.Context, n *node, r Record) error {
	if _, err := d.save(ctx, n, r, Finished); err != nil {
		return err
	}
	err := d.addToConversation(ctx, n, r)
	if err != nil {
		_ = d.store.Delete(ctx, d.turn.Tenant, d.ID()) // or else it expires
	}
	return err
}

func (d *Draft) addToConversation(ctx context.Context, n *node, r Record) error {
	l, last := d.conversation, &lastResponse{d.ID(), n.count}
	_, err := d.store.editConversation(ctx, d.turn.Tenant, d.turn.Conversation, func(c *conversationState) ([]kv.Pair, error) {
		if c.Lock != l.lease.token {
			return nil, ErrLocked
		}
		if c.Lock, c.Last = "", last; c.Records != l.begun.Records || c.Epoch != l.begun.Epoch {
			c.Last = nil // items were added or deleted during the turn
		}
		return c.add(slices.Concat(r.Input, r.Output), d.store.opts.MaxConversationSize)
	})
	return err
}
