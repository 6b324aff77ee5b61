package state

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/statefuld/statefuld/internal/wire"
)

// nameItems gives items the names that count on from a position of owner's. It changes the slice.
func nameItems(items []Item, owner wire.ID, position int) []Item {
	names := make([]wire.ItemName, len(items))
	for i, item := range items {
		names[i] = wire.ItemName{Owner: &owner, Position: position + i}
		if item.Name != nil {
			names[i].Chosen = item.Name.Chosen
		}
		items[i].Name = &names[i]
	}
	return items
}

// namedAsAddition returns a copy of items that are to be added to a conversation. Their names do not
// come from their positions there, which pass to the next addition if the store loses this one.
func namedAsAddition(items []Item, conversation wire.ID) []Item {
	return nameItems(slices.Clone(items), conversation.Sibling(), 0)
}

// named returns a turn's input and output under their names, which are the same each time it is asked.
func (d *Draft) named(r Record) []Item {
	items := slices.Concat(r.Input, r.Output)
	l := d.conversation
	if l == nil {
		return nameItems(items, d.id, d.inherited)
	}
	// The conversation is their owner, since it outlives the response.
	owner := l.id
	owner.Node = d.id.Node
	for i, item := range nameItems(items, owner, 0) {
		// The response's own list has no trace of deleted items, so it must be told to avoid their ids.
		if id := item.WantedID(); l.deletedIDs[id] || isPositionIn(l.id, id) {
			items[i] = item.Under(item.GivenID())
		}
	}
	return items
}

// nameOldNode names the items of a record from format 1, which stored no names, after the response that added
// them. The id of its output says which that was, even in a copy that has been made in another tree.
func nameOldNode(n *node, tree wire.ID) {
	if len(n.items) == 0 || n.items[0].Name != nil {
		return
	}
	owner := tree
	owner.Node = n.id
	if maker, position, ok := wire.ParseItemID(n.items[len(n.items)-1].WantedID()); ok && n.outputs > 0 && position == n.count-1 {
		owner = maker
	}
	nameItems(n.items, owner, n.count-len(n.items))
}

// hasOldName reports whether a conversation's item was stored in format 1.
func hasOldName(item Item) bool { return item.Name.Owner.Node == conversationNode }

// namesMark stands in the place of an item's JSON in the last entry of a record, which holds its items' names.
const namesMark = "@"

// withNames returns the entries of a record: its items, and then their names if they have any. Names are written
// as runs that share an owner and count up, so a turn's items together cost one id.
func withNames(items []Item) []Item {
	if !slices.ContainsFunc(items, func(item Item) bool { return item.Name != nil }) {
		return items
	}
	var b []byte
	for rest := items; len(rest) > 0; {
		var first wire.ItemName
		var owner string
		if rest[0].Name != nil {
			first, owner = *rest[0].Name, rest[0].Name.Owner.String()
		}
		count := runLength(rest)
		b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(count)), uint64(first.Position))
		b = append(binary.AppendUvarint(b, uint64(len(owner))), owner...)
		b = append(binary.AppendUvarint(b, uint64(len(first.Chosen))), first.Chosen...)
		rest = rest[count:]
	}
	return append(slices.Clip(items), Item{JSON: []byte(namesMark), UpstreamID: string(b)})
}

// runLength returns how many of the first items have names that follow from the first one's: at least one.
func runLength(items []Item) int {
	first := items[0].Name
	for i := 1; i < len(items); i++ {
		next := items[i].Name
		if first == nil || next == nil || *next.Owner != *first.Owner || next.Position != first.Position+i || next.Chosen != "" {
			return i
		}
	}
	return len(items)
}

// takeNames is the inverse of withNames. It changes the slice.
func takeNames(entries []Item) ([]Item, error) {
	last := len(entries) - 1
	if last < 0 || string(entries[last].JSON) != namesMark {
		return entries, nil
	}
	items, b := entries[:last:last], []byte(entries[last].UpstreamID)
	for rest := items; len(rest) > 0; {
		var count, position int
		var owner, chosen []byte
		count, b = cutNumber(b)
		position, b = cutNumber(b)
		owner, b = cutField(b)
		chosen, b = cutField(b)
		id, isID := wire.ParseID(string(owner))
		if chosen == nil || count < 1 || count > len(rest) || !isID && len(owner) > 0 {
			return nil, errDamagedRecord
		}
		if isID {
			nameItems(rest[:count], id, position)[0].Name.Chosen = string(chosen)
		}
		rest = rest[count:]
	}
	return items, nil
}

// cutNumber splits off a uvarint. The rest is nil if it cannot.
func cutNumber(b []byte) (number int, rest []byte) {
	value, n := binary.Uvarint(b)
	if n <= 0 || value > math.MaxInt32 {
		return 0, nil
	}
	return int(value), b[n:]
}
