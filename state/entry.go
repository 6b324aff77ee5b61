package state

import (
	"context"

	"github.com/statefuld/statefuld/internal/wire"
)

// Entry is an item under the id by which it is listed: its own, or else one
// that [Store.Item] can resolve.
type Entry struct {
	ID   string
	JSON []byte
}

// InputItems lists the whole context that a stored response was made from.
func (s *Store) InputItems(ctx context.Context, tenant, id string) ([]Entry, error) {
	f, err := s.find(ctx, tenant, id)
	if err != nil {
		return nil, err
	}
	n, _, err := s.loadResponse(ctx, f)
	if err != nil {
		return nil, err
	}
	entries, _ := list(f.id, n.context()[:n.count-n.outputs])
	return entries, nil
}

// list gives each item an id that no other has, and returns the entries with
// their positions. It skips the gaps that deleted items leave.
func list(owner wire.ID, items []Item) (entries []Entry, positions []int) {
	taken := map[string]bool{"": true}
	for position, item := range items {
		if len(item.JSON) == 0 {
			continue
		}
		h := wire.HeaderOf(item.JSON)
		if taken[h.ID] {
			h.ID = owner.Item(h.Type, position)
		}
		taken[h.ID] = true
		entries, positions = append(entries, Entry{h.ID, item.JSON}), append(positions, position)
	}
	return entries, positions
}
