package state

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// Conversation is a list of items that can change, and does not expire.
type Conversation struct {
	ID        string
	CreatedAt time.Time
	Metadata  []byte // a JSON object
}

const conversationField = "head"

// A conversation is stored as a chain of records, one for each addition, and a
// head. Every change replaces the head on condition that it is as it was read.
type conversationHead struct {
	Version   int           `json:"v"`
	Revision  string        `json:"revision"` // new at each change
	CreatedAt int64         `json:"created_at"`
	Metadata  rawjson.Value `json:"metadata"`
	Records   int           `json:"records"`
	Count     int           `json:"count"` // of positions, with the gaps that deleted items leave
	Size      int64         `json:"size"`
	Epoch     int           `json:"epoch"`         // rises when a record is rewritten, to outdate caches
	Lock      string        `json:"lock,omitzero"` // the lease of the turn that may commit
	Last      *lastResponse `json:"last,omitzero"`
}

// A conversationState is a head as it was read, and where it is.
type conversationState struct {
	conversationHead
	id     wire.ID
	key    string
	stored []byte
}

func (c *conversationState) public() *Conversation {
	return &Conversation{ID: c.id.String(), CreatedAt: time.Unix(c.CreatedAt, 0), Metadata: c.Metadata}
}

func (c *conversationState) cacheKey() string { return fmt.Sprint(c.key, c.Epoch) }

// lastNode is "" for a conversation that has never had an item.
func (c *conversationState) lastNode() string {
	if c.Records == 0 {
		return ""
	}
	return fmt.Sprintf("%0*x", wire.NodeLen, c.Records)
}

// add notes items in the head, and returns the record to write with it.
func (c *conversationState) add(items []Item, limit int64) ([]kv.Pair, error) {
	if len(items) == 0 {
		return nil, nil
	}
	r := record{parent: c.lastNode(), items: items}
	c.Records, c.Count, c.Size = c.Records+1, c.Count+len(items), c.Size+weigh(items)
	if c.Size > limit {
		return nil, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
	}
	return []kv.Pair{{Field: recordField(c.lastNode()), Value: r.encode()}}, nil
}

// CreateConversation makes a conversation that starts with items.
func (s *Store) CreateConversation(ctx context.Context, tenant string, metadata []byte, items []Item) (*Conversation, error) {
	c := &conversationState{id: wire.NewID(wire.Conversation)}
	c.id.Node = conversationNode
	c.conversationHead = conversationHead{Version: formatVersion, CreatedAt: time.Now().Unix(), Metadata: metadata}
	pairs, err := c.add(items, s.opts.MaxConversationSize)
	if err != nil {
		return nil, err
	}
	pairs = append(pairs, kv.Pair{Field: conversationField, Value: rawjson.Marshal(c.conversationHead)})
	return c.public(), s.apply(ctx, keyOf(tenant, c.id), kv.Change{Set: pairs})
}

// conversationNode fills the node of a conversation's id, which has only one.
const conversationNode = "0000000000000000"

func (s *Store) readConversation(ctx context.Context, tenant, conversationID string) (*conversationState, error) {
	id, ok := wire.ParseID(conversationID)
	if !ok || id.Class != wire.Conversation || id.Node != conversationNode {
		return nil, ErrNotFound
	}
	c := &conversationState{id: id, key: keyOf(tenant, id)}
	values, err := s.get(ctx, c.key, 0, conversationField)
	if err != nil {
		return nil, err
	}
	c.stored = values[0]
	return c, decodeHead(c.stored, &c.conversationHead)
}

// loadItems returns a conversation's last node, which is nil if it has none.
func (s *Store) loadItems(ctx context.Context, c *conversationState) (n *node, cached bool, err error) {
	return s.load(ctx, chain{key: c.key, cacheKey: c.cacheKey(), node: c.lastNode(), size: c.Size, life: s.opts.TransientRetention})
}

func (s *Store) loadConversation(ctx context.Context, tenant, id string) (*conversationState, *node, error) {
	c, err := s.readConversation(ctx, tenant, id)
	if err != nil {
		return nil, nil, err
	}
	n, _, err := s.loadItems(ctx, c)
	return c, n, err
}

// editConversation reads a head, lets edit change it and name records to write
// with it, and starts again if another change came between.
func (s *Store) editConversation(ctx context.Context, tenant, id string, edit func(*conversationState) ([]kv.Pair, error)) (*conversationState, error) {
	const attempts = 200
	revision := uuid.NewString()
	for range attempts {
		c, err := s.readConversation(ctx, tenant, id)
		if err != nil || c.Revision == revision { // our last try was made, though its reply was lost
			return c, err
		}
		pairs, err := edit(c)
		if err != nil {
			return nil, err
		}
		c.Revision = revision
		err = s.apply(ctx, c.key, kv.Change{
			If:  []kv.Guard{kv.Equal(conversationField, c.stored)},
			Set: append(pairs, kv.Pair{Field: conversationField, Value: rawjson.Marshal(c.conversationHead)}),
		})
		if conflictOf(err) == "" {
			return c, err
		}
	}
	return nil, ErrLocked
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
	return publicOf(s.editConversation(ctx, tenant, id, func(c *conversationState) ([]kv.Pair, error) {
		c.Metadata = metadata
		return nil, nil
	}))
}

// DeleteConversation removes a conversation and its items. Its responses stay.
func (s *Store) DeleteConversation(ctx context.Context, tenant, id string) error {
	c, err := s.readConversation(ctx, tenant, id)
	if err != nil {
		return err
	}
	s.cache.drop(c.cacheKey())
	return s.apply(ctx, c.key, kv.Change{Drop: true})
}

// ConversationItems lists a conversation's items, oldest first.
func (s *Store) ConversationItems(ctx context.Context, tenant, id string) ([]Entry, error) {
	c, n, err := s.loadConversation(ctx, tenant, id)
	if err != nil {
		return nil, err
	}
	entries, _ := list(c.id, n.context())
	return entries, nil
}

// AddConversationItems appends items, and returns them as they will be listed.
func (s *Store) AddConversationItems(ctx context.Context, tenant, id string, items []Item) ([]Entry, error) {
	var added []Entry
	_, err := s.editConversation(ctx, tenant, id, func(c *conversationState) ([]kv.Pair, error) {
		n, _, err := s.loadItems(ctx, c)
		if err != nil {
			return nil, err
		}
		entries, _ := list(c.id, append(n.context(), items...))
		added = entries[len(entries)-len(items):]
		return c.add(items, s.opts.MaxConversationSize)
	})
	return added, err
}

// DeleteConversationItem removes an item. It leaves a gap, because the ids of
// the others are their positions.
func (s *Store) DeleteConversationItem(ctx context.Context, tenant, id, itemID string) (*Conversation, error) {
	return publicOf(s.editConversation(ctx, tenant, id, func(c *conversationState) ([]kv.Pair, error) {
		last, _, err := s.loadItems(ctx, c)
		if err != nil {
			return nil, err
		}
		entries, positions := list(c.id, last.context())
		at := slices.IndexFunc(entries, func(e Entry) bool { return e.ID == itemID })
		if at < 0 {
			return nil, ErrNotFound
		}
		n, i := last.holding(positions[at])
		r := record{items: slices.Clone(n.items)}
		if n.parent != nil {
			r.parent = n.parent.id
		}
		s.cache.drop(c.cacheKey())
		c.Epoch, c.Size, c.Last = c.Epoch+1, c.Size-int64(len(r.items[i].JSON)), nil
		r.items[i] = Item{}
		return []kv.Pair{{Field: recordField(n.id), Value: r.encode()}}, nil
	}))
}

// conversationItem returns the item with an id that a conversation gave it.
func (s *Store) conversationItem(ctx context.Context, tenant string, owner wire.ID, position int, itemID string) (Item, error) {
	_, n, err := s.loadConversation(ctx, tenant, owner.String())
	if err != nil {
		return Item{}, err
	}
	return n.itemNamed(owner, position, itemID)
}
