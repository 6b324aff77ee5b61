package state

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// Conversation is a list of items that can change, and does not expire.
type Conversation struct {
	ID        string
	CreatedAt time.Time
	Metadata  []byte // a JSON object
}

// CreateConversation makes a conversation that starts with items.
func (s *Store) CreateConversation(ctx context.Context, tenant string, metadata []byte, items []Item) (*Conversation, error) {
	id := wire.NewID(wire.Conversation)
	id.Node = conversationNode
	c := &conversationState{id: id, place: placeOf(tenant, id)}
	c.conversationHead = conversationHead{CreatedAt: time.Now().Unix(), Metadata: metadata}
	records, err := c.add(namedAsAddition(items, c.id), s.opts.MaxConversationSize)
	if err != nil {
		return nil, err
	}
	return c.public(), s.apply(ctx, c.key, kv.Change{Set: c.revise(records, "")})
}

// Conversation returns a conversation.
func (s *Store) Conversation(ctx context.Context, tenant, id string) (*Conversation, error) {
	return publicOf(s.readConversation(ctx, tenant, id))
}

func publicOf(c *conversationState, err error) (*Conversation, error) {
	if err != nil {
		return nil, err
	}
	return c.public(), nil
}

// UpdateConversation replaces a conversation's metadata.
func (s *Store) UpdateConversation(ctx context.Context, tenant, id string, metadata []byte) (*Conversation, error) {
	var before []byte
	tried := false
	c, err := s.editConversation(ctx, tenant, id, newEdit(), func(c *conversationState) ([]numberedRecord, error) {
		if !tried {
			before, tried = c.Metadata, true
		}
		// If the metadata has changed since our first try, that try may have been
		// made and then replaced. Ours counts as the earlier update, and is not made again.
		if bytes.Equal(c.Metadata, before) {
			c.Metadata = metadata
		}
		return nil, nil
	})
	if err != nil {
		return nil, err
	}
	c.Metadata = metadata
	return c.public(), nil
}

// DeleteConversation removes a conversation and its items. Its responses stay.
func (s *Store) DeleteConversation(ctx context.Context, tenant, id string) error {
	c, err := s.readConversation(ctx, tenant, id)
	if err != nil {
		return err
	}
	if _, err := s.migrateHead(ctx, tenant, c.id, conversationField); err != nil { // A copy in format 1 would come back.
		return err
	}
	s.cache.drop(c.viewKey())
	return s.apply(ctx, c.key, kv.Change{Drop: true})
}

// ConversationPage returns a part of a conversation's items, and whether more follows it.
func (s *Store) ConversationPage(ctx context.Context, tenant, id string, p Page) (entries []Entry, more bool, err error) {
	err = s.viewConversation(ctx, tenant, id, func(v *view, _ bool) error {
		entries, more, err = v.page(p)
		return err
	})
	return entries, more, err
}

// ConversationItem returns the item that a conversation lists under an id.
func (s *Store) ConversationItem(ctx context.Context, tenant, id, itemID string) (item Item, err error) {
	err = s.viewConversation(ctx, tenant, id, func(v *view, _ bool) error {
		position, err := v.find(itemID)
		if err == nil {
			item = v.items[position]
		}
		return err
	})
	return item, err
}

// AddConversationItems appends items, and returns them as they will be listed.
func (s *Store) AddConversationItems(ctx context.Context, tenant, id string, items []Item) ([]Entry, error) {
	var added []Entry
	_, err := s.editConversation(ctx, tenant, id, newEdit(), func(c *conversationState) ([]numberedRecord, error) {
		v, _, err := s.loadView(ctx, c)
		if err != nil {
			return nil, err
		}
		named := namedAsAddition(items, c.id)
		records, err := c.add(named, s.opts.MaxConversationSize)
		if err == nil {
			added = v.preview(named)
		}
		return records, err
	})
	if err != nil {
		return nil, err
	}
	return added, nil
}

// DeleteConversationItem removes an item. It leaves a gap, which keeps its id
// from being used again, and its place for a client that is paging.
func (s *Store) DeleteConversationItem(ctx context.Context, tenant, id, itemID string) (*Conversation, error) {
	return publicOf(s.editConversation(ctx, tenant, id, newEdit(), func(c *conversationState) ([]numberedRecord, error) {
		v, _, err := s.loadView(ctx, c)
		if err != nil {
			return nil, err
		}
		position, err := v.find(itemID)
		if err != nil {
			return nil, err
		}
		number := v.recordAt(position)
		start, end := v.span(number)
		items := slices.Clone(v.items[start:end])
		items[position-start] = gapFor(v.ids[position])
		c.Epoch++
		c.Size -= weigh(v.items[position : position+1])
		c.Last = nil
		return []numberedRecord{c.encodeNumbered(number, items)}, nil
	}))
}
