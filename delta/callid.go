package delta

import (
	"crypto/sha256"
	"fmt"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// uniqueCallID returns the upstream's call id, since some upstreams need it back.
// If that is missing or already used, it derives another.
func (s *Step) uniqueCallID(id, itemID string) string {
	id = string(rawjson.ValidUTF8([]byte(id)))
	for id == "" || s.w.callIDs[id] {
		s.repairs |= repair.CallID
		id = deriveCallID(id + itemID)
	}
	s.w.callIDs[id] = true
	return id
}

// CallID returns the id by which the client will know a call, for an API that must name
// the call in an earlier item. Give the result to [Step.OpenCall].
func (s *Step) CallID(upstreamID string) string {
	id := string(rawjson.ValidUTF8([]byte(upstreamID)))
	for id == "" || s.w.callIDs[id] || s.promisedIDs[id] {
		s.repairs |= repair.CallID
		id = deriveCallID(fmt.Sprintf("%s %s %d", id, s.w.opts.ItemID(wire.FunctionCall, s.firstIndex), len(s.promisedIDs)))
	}
	if s.promisedIDs == nil {
		s.promisedIDs = map[string]bool{}
	}
	s.promisedIDs[id] = true
	return id
}

// deriveCallID needs a seed with an item's id in it, so that no other response gets the same.
func deriveCallID(seed string) string { return fmt.Sprintf("call_%.12x", sha256.Sum256([]byte(seed))) }
