package state

import (
	"regexp"

	"github.com/statefuld/statefuld/internal/wire"
)

// A listing is a list of items in which each has an id that no other has had.
// An item keeps the id that it came with if it can. Otherwise it is listed under
// one of ours, which is made of the owner's id and the item's position.
type listing struct {
	owner     wire.ID
	items     []Item         // by position, with a gap for each deleted item
	keptIDs   []string       // by position; "" where the id is one of ours
	positions map[string]int // of keptIDs
	gaps      int
	size      int64 // the weight of the items that are not gaps
	idBytes   int64
}

func newListing(owner wire.ID) listing {
	return listing{owner: owner, positions: map[string]int{}}
}

// gapFor returns what takes the place of a deleted item. It holds the id that
// the item kept, so that no later item can take that id over.
func gapFor(keptID string) Item { return Item{UpstreamID: keptID} }

func isGap(item Item) bool { return len(item.JSON) == 0 }

// pathSafe matches the ids that no client escapes in a URL, apart from those
// that are only dots, which would be read as a directory.
var pathSafe = regexp.MustCompile(`^\.*[\w~-][\w.~-]*$`)

const maxIDLength = 256

// idToKeep returns the id that an item came with, or "" if it cannot be listed under it.
func (l *listing) idToKeep(item Item) string {
	id := item.UpstreamID
	if !isGap(item) {
		id = wire.HeaderOf(item.JSON).ID
	}
	_, taken := l.positions[id]
	owner, _, ours := wire.ParseItemID(id)
	reserved := ours && owner == l.owner
	if taken || reserved || len(id) > maxIDLength || !pathSafe.MatchString(id) {
		return ""
	}
	return id
}

func (l *listing) append(items []Item) {
	for _, item := range items {
		id := l.idToKeep(item)
		if id != "" {
			l.positions[id] = len(l.items)
			l.idBytes += int64(len(id))
		}
		l.items, l.keptIDs = append(l.items, item), append(l.keptIDs, id)
		l.count(item, +1)
	}
}

// overwrite replaces the items from a position on. Their ids stay as they are.
func (l *listing) overwrite(position int, items []Item) {
	for i, item := range items {
		l.count(l.items[position+i], -1)
		l.items[position+i] = item
		l.count(item, +1)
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

// preview returns items as they would be listed if they were appended.
func (l *listing) preview(items []Item) []Entry {
	entries, taken := make([]Entry, len(items)), map[string]bool{"": true}
	for i, item := range items {
		id := l.idToKeep(item)
		if taken[id] {
			id = l.ourID(item, len(l.items)+i)
		}
		entries[i], taken[id] = Entry{id, item.JSON}, true
	}
	return entries
}

func (l *listing) ourID(item Item, position int) string {
	return l.owner.Item(wire.HeaderOf(item.JSON).Type, position)
}

func (l *listing) entry(position int) Entry {
	item, id := l.items[position], l.keptIDs[position]
	if id == "" {
		id = l.ourID(item, position)
	}
	return Entry{id, item.JSON}
}

// locate returns the position that an id names, even if its item was deleted.
func (l *listing) locate(id string) (position int, ok bool) {
	if position, ok := l.positions[id]; ok {
		return position, true
	}
	owner, position, ok := wire.ParseItemID(id)
	if !ok || owner != l.owner || position >= len(l.items) {
		return 0, false
	}
	item := l.items[position]
	return position, isGap(item) || l.ourID(item, position) == id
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
		entries = append(entries, l.entry(position))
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
