package state

import (
	"github.com/statefuld/statefuld/internal/wire"
)

// A listing is a list of items in which each has an id that no other has had. An item keeps the id
// that it wants if it can, and is otherwise listed under the one that it was given. That depends
// only on the items before it, so it has the same id in every list that continues this one.
type listing struct {
	owner     wire.ID
	items     []Item         // by position, with a gap for each deleted item
	ids       []string       // by position
	positions map[string]int // of ids
	gaps      int
	size      int64 // the weight of the items that are not gaps
	idBytes   int64
}

func newListing(owner wire.ID) listing {
	return listing{owner: owner, positions: map[string]int{}}
}

// gapFor returns what takes the place of a deleted item. It holds the item's id,
// so that no later item can take that id over.
func gapFor(id string) Item { return Item{UpstreamID: id} }

func isGap(item Item) bool { return len(item.JSON) == 0 }

// isPositionIn reports whether an id names a position in owner's list. No item that comes with such an id may keep it.
func isPositionIn(owner wire.ID, id string) bool {
	named, _, ours := wire.ParseItemID(id)
	return ours && named == owner
}

// canKeep reports whether the next item can be listed under the id that it wants.
func (l *listing) canKeep(id string) bool {
	_, taken := l.positions[id]
	return id != "" && !taken && !isPositionIn(l.owner, id)
}

func (l *listing) append(items []Item) {
	for _, item := range items {
		id := item.UpstreamID
		if !isGap(item) {
			item, id = l.settle(item)
		}
		if _, taken := l.positions[id]; !taken {
			l.positions[id] = len(l.items)
		}
		l.idBytes += int64(len(id))
		l.items, l.ids = append(l.items, item), append(l.ids, id)
		l.count(item, +1)
	}
}

// settle returns the next item and its id. If the item cannot keep the id that it wants, it stops wanting
// it, because it may be copied to a list that lacks the item which has that id.
func (l *listing) settle(item Item) (Item, string) {
	if item.Name == nil { // In format 1, a conversation's items were named by their positions.
		item.Name = &wire.ItemName{Owner: new(l.owner), Position: len(l.items)}
	}
	wanted := item.WantedID()
	if l.canKeep(wanted) {
		return item, wanted
	}
	given := item.GivenID()
	if wanted != "" {
		item = item.Under(given)
	}
	return item, given
}

// takeGaps deletes the items for which a run from a position on has gaps.
func (l *listing) takeGaps(position int, items []Item) {
	for i, item := range items {
		if isGap(item) {
			l.count(l.items[position+i], -1)
			l.items[position+i] = item
			l.count(item, +1)
		}
	}
}

// count adds an item to the totals, or takes it from them if sign is -1.
func (l *listing) count(item Item, sign int) {
	if isGap(item) {
		l.gaps += sign
	} else {
		l.size += int64(sign) * weigh([]Item{item})
	}
}

// footprint is about what the listing keeps alive in memory.
func (l *listing) footprint() int64 {
	const indexOverhead = 96 // for each position
	return nodeOverhead + l.size + l.idBytes + int64(len(l.items))*indexOverhead
}

// preview returns named items as they would be listed if they were appended.
func (l *listing) preview(items []Item) []Entry {
	entries, taken := make([]Entry, len(items)), map[string]bool{}
	for i, item := range items {
		_, id := l.settle(item)
		if taken[id] {
			id = item.GivenID()
		}
		entries[i], taken[id] = Entry{id, item.JSON}, true
	}
	return entries
}

// deletedIDs returns the ids of the items that have been deleted.
func (l *listing) deletedIDs() map[string]bool {
	ids := map[string]bool{}
	for position, left := 0, l.gaps; left > 0; position++ {
		if isGap(l.items[position]) {
			ids[l.ids[position]] = true
			left--
		}
	}
	delete(ids, "")
	return ids
}

// locate returns the position that an id names, even if its item was deleted.
func (l *listing) locate(id string) (position int, ok bool) {
	if position, ok := l.positions[id]; ok && id != "" {
		return position, true
	}
	// Clients hold ids from format 1, where each list named its items by their positions in it.
	owner, position, ok := wire.ParseItemID(id)
	if !ok || owner != l.owner || position >= len(l.items) {
		return 0, false
	}
	item := l.items[position]
	return position, isGap(item) || item.FitsID(id) && (owner.Class != wire.Conversation || hasOldName(item))
}

// find returns the position of an item that has not been deleted.
func (l *listing) find(id string) (int, error) {
	position, ok := l.locate(id)
	if !ok || isGap(l.items[position]) {
		return 0, ErrNoItem
	}
	return position, nil
}

// page returns the entries that p selects, and whether more follow them.
func (l *listing) page(p Page) (entries []Entry, more bool, err error) {
	position, step := 0, 1
	if p.Descending {
		position, step = len(l.items)-1, -1
	}
	if p.After != "" {
		after, ok := l.locate(p.After)
		if !ok {
			return nil, false, ErrNoItem
		}
		position = after + step
	}
	for ; 0 <= position && position < len(l.items); position += step {
		if isGap(l.items[position]) {
			continue
		}
		if p.Limit > 0 && len(entries) == p.Limit {
			return entries, true, nil
		}
		entries = append(entries, Entry{l.ids[position], l.items[position].JSON})
	}
	return entries, false, nil
}

// context returns a copy of the items, without the gaps.
func (l *listing) context() []Item {
	items := make([]Item, 0, len(l.items)-l.gaps)
	for _, item := range l.items {
		if !isGap(item) {
			items = append(items, item)
		}
	}
	return items
}
