package wire

import (
	"regexp"
	"strconv"
	"strings"
)

// An ItemName is what a stored item is listed under, beside any id in its JSON.
// It is given once, when the item is added, and goes with every copy of the item.
// It is shared, and must never be changed.
type ItemName struct {
	// Owner and Position make the id that statefuld gives the item if it has none
	// that it can keep. The owner's node is random, so that id is never given twice.
	Owner    *ID
	Position int
	// Chosen, if set, stands in for the id in the item's JSON.
	Chosen string
}

// String is for messages, so it leaves out the owner, whose id is a secret.
func (n *ItemName) String() string { return "item " + strconv.Itoa(n.Position) }

// pathSafe matches the ids that no client escapes in a URL, apart from those
// that are only dots, which would be read as a directory.
var pathSafe = regexp.MustCompile(`^\.*[\w~-][\w.~-]*$`)

const maxIDLength = 256

// WantedID returns the id that an item keeps if no earlier item in its list has it, or "" if it has none that is fit to keep.
func (item Item) WantedID() string {
	if item.Name != nil && item.Name.Chosen != "" {
		return item.Name.Chosen
	}
	if id := item.JSON.Get("id").Str(); len(id) <= maxIDLength && pathSafe.MatchString(id) {
		return id
	}
	return ""
}

// KnownIDs returns the ids under which a client can have seen the item. Some may be empty.
func (item Item) KnownIDs() [3]string {
	ids := [3]string{item.JSON.Get("id").Str(), item.GivenID()}
	if item.Name != nil {
		ids[2] = item.Name.Chosen
	}
	return ids
}

// GivenID returns the id that statefuld made for a stored item, and "" for any other item.
func (item Item) GivenID() string {
	if item.Name == nil || item.Name.Owner == nil {
		return ""
	}
	return item.Name.Owner.Item(HeaderOf(item.JSON).Type, item.Name.Position)
}

// Under returns the item with an id chosen for it. Its JSON stays as it is, and so does what a model reads.
func (item Item) Under(id string) Item {
	var name ItemName
	if item.Name != nil {
		name = *item.Name
	}
	name.Chosen, item.Name = id, &name
	return item
}

// FitsID reports whether an id of ours has a prefix that the item may have been listed under. A type
// has the general prefix until it gets one of its own, and clients still hold the ids from before that.
func (item Item) FitsID(id string) bool {
	prefix, _, _ := strings.Cut(id, "_")
	return prefix == generalPrefix || prefix == itemPrefixes[HeaderOf(item.JSON).Type]
}
