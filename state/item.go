package state

import (
	"bytes"
	"context"

	"github.com/statefuld/statefuld/internal/wire"
)

// Item returns the item with an id that statefuld gave it. The id names the
// response or conversation that holds it, so no index is needed.
func (s *Store) Item(ctx context.Context, tenant, itemID string) (Item, error) {
	owner, position, ok := wire.ParseItemID(itemID)
	if !ok {
		return Item{}, ErrNotFound
	}
	if owner.Class == wire.Conversation {
		owner.Node = conversationNode
		return s.ConversationItem(ctx, tenant, owner.String(), itemID)
	}
	f, err := s.find(ctx, tenant, owner.String())
	if err != nil {
		return Item{}, err
	}
	// A client may refer to every earlier answer on every turn, and each of those
	// has a whole context of its own. So the item is cached apart from its context.
	name := f.key + " item " + itemID
	if item, isCached := s.cache.kept(name).(Item); isCached {
		return item, nil
	}
	n, _, err := s.loadResponse(ctx, f)
	if err != nil {
		return Item{}, err
	}
	item, err := n.itemNamed(position, itemID)
	if err != nil {
		return Item{}, err
	}
	item.JSON, item.Name = bytes.Clone(item.JSON), nil // The originals would keep their whole record alive.
	s.cache.keep(name, item, weigh([]Item{item}), s.opts.Retention)
	return item, nil
}

// itemNamed returns the item at a position of n's context, if it has this id.
func (n *node) itemNamed(position int, itemID string) (Item, error) {
	if n, i := n.holding(position); n != nil && n.items[i].FitsID(itemID) {
		return n.items[i], nil
	}
	return Item{}, ErrNoItem
}

// holding returns the node that has the item at a position of n's context, and
// its index there. The node is nil if there is no such item.
func (n *node) holding(position int) (*node, int) {
	for ; n != nil && position < n.count; n = n.parent {
		if i := position - (n.count - len(n.items)); i >= 0 {
			if isGap(n.items[i]) {
				break
			}
			return n, i
		}
	}
	return nil, 0
}
