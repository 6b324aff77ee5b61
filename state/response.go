package state

import (
	"context"
	"fmt"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// Status is how a stored response stands. All but [Finished] are for background runs.
type Status string

// The statuses. Only a Finished response can be a parent.
const (
	Finished  Status = ""
	Running   Status = "running"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
	Lost      Status = "lost" // its process ended first
)

// Response is a stored response.
type Response struct {
	Status             Status
	Response, Settings []byte // as in its [Record]
	Output             []Item
}

// Entry is an item under the id by which it is listed: its own, or else one
// that [Store.Item] can resolve.
type Entry struct {
	ID   string
	JSON []byte
}

// find returns the head of a stored response, having settled whether a run is alive.
func (s *Store) find(ctx context.Context, tenant, responseID string) (*found, error) {
	id, ok := wire.ParseID(responseID)
	if !ok || id.Class != wire.Stored {
		return nil, ErrNotFound
	}
	f, err := s.readHead(ctx, tenant, id)
	if err != nil || f.Status != Running {
		return f, err
	}
	if held, err := s.held(ctx, leaseKey(f.key, id)); err != nil || held {
		return f, err
	}
	return s.endRun(ctx, tenant, f, Lost)
}

// Get returns a stored response.
func (s *Store) Get(ctx context.Context, tenant, id string) (*Response, error) {
	f, err := s.find(ctx, tenant, id)
	if err != nil {
		return nil, err
	}
	fields := []string{settingsPrefix + f.Settings}
	if f.Status == Finished {
		fields = append(fields, recordField(f.Record))
	}
	values, err := s.get(ctx, f.key, f.Size, fields...)
	if err != nil {
		return nil, err
	}
	response := &Response{Status: f.Status, Response: f.Response, Settings: values[0]}
	if f.Status != Finished {
		return response, nil
	}
	if values[1] == nil {
		return nil, ErrNotFound
	}
	r, err := decodeRecord(values[1])
	if err != nil {
		return nil, err
	}
	response.Output = r.items[len(r.items)-r.outputs:]
	return response, nil
}

// Delete hides a response at once, at every replica. Its items stay for its
// descendants, until the last response of its tree is deleted or the tree expires.
func (s *Store) Delete(ctx context.Context, tenant, id string) error {
	f, err := s.find(ctx, tenant, id)
	if err != nil {
		return err
	}
	if f.Logged {
		if err := s.apply(ctx, logKey(f.key, f.id), kv.Change{Drop: true}); err != nil {
			return err
		}
	}
	err = s.apply(ctx, f.key, kv.Change{
		If: []kv.Guard{kv.Present(f.field())}, Delete: []string{f.field()}, Add: []kv.Counter{{Field: liveField, N: -1}},
	})
	if s.cache.drop(f.key); conflictOf(err) != "" {
		return nil // somebody has just done it, perhaps our own first try
	}
	return err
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

// Item returns the item with an id that statefuld gave it. The id names the
// response or conversation that holds it, so no index is needed.
func (s *Store) Item(ctx context.Context, tenant, itemID string) (Item, error) {
	owner, position, ok := wire.ParseItemID(itemID)
	if !ok {
		return Item{}, ErrNotFound
	}
	n, err := s.loadOwner(ctx, tenant, owner)
	if err != nil {
		return Item{}, err
	}
	if n, i := n.holding(position); n != nil && owner.Item(wire.HeaderOf(n.items[i].JSON).Type, position) == itemID {
		return n.items[i], nil
	}
	return Item{}, fmt.Errorf("%w: no such item", ErrNotFound)
}

func (s *Store) loadOwner(ctx context.Context, tenant string, owner wire.ID) (*node, error) {
	if owner.Class == wire.Conversation {
		_, n, err := s.loadConversation(ctx, tenant, owner.String())
		return n, err
	}
	f, err := s.find(ctx, tenant, owner.String())
	if err != nil {
		return nil, err
	}
	n, _, err := s.loadResponse(ctx, f)
	return n, err
}

// holding returns the node that has the item at a position of n's context, and
// its index there. The node is nil if there is no such item.
func (n *node) holding(position int) (*node, int) {
	for ; n != nil && position < n.count; n = n.parent {
		if i := position - (n.count - len(n.items)); i >= 0 {
			if len(n.items[i].JSON) == 0 {
				break
			}
			return n, i
		}
	}
	return nil, 0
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
