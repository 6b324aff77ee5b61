package lower

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// withStandIns keeps our ids out of the members that name an item or its call. Some
// clients make a call id of an item's id, or put something of their own around one.
func withStandIns(h wire.Header, item rawjson.Value) rawjson.Value {
	if wire.WithStandIns(h.ID) == h.ID && wire.WithStandIns(h.CallID) == h.CallID {
		return item
	}
	members := item.Object()
	for i, m := range members {
		if m.Name == "id" || m.Name == "call_id" || m.Name == "caller" {
			members[i].Value = rawjson.Value(wire.WithStandIns(string(m.Value)))
		}
	}
	return members.Raw()
}
