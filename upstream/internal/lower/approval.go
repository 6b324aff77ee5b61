package lower

import (
	"cmp"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// An approval is the part that an item has in the approval of an MCP call.
type approval struct {
	id, sentID string // of a request: as the client knows it, and as the upstream does
	refersTo   string // the client's id of the request that the item names
}

// approvalOf returns nil for an item that has no such part.
func approvalOf(h wire.Header, item wire.Item) *approval {
	a := approval{refersTo: wire.ApprovalNamedBy(h, item.JSON)}
	if h.Type == wire.ApprovalRequest {
		a.id, a.sentID = h.ID, wire.SentApprovalID(h.ID, item.UpstreamID)
	}
	if a == (approval{}) {
		return nil
	}
	return new(a)
}

// Approvals holds the upstream's id for each approval request of a context, by the client's.
type Approvals map[string]string

// rename returns what is sent of an item, with its reference in the upstream's terms.
// The items before it must have been noted.
func (ids Approvals) rename(a *approval, sent rawjson.Value) rawjson.Value {
	if a == nil || a.refersTo == "" || sent == nil {
		return sent
	}
	id := cmp.Or(ids[a.refersTo], wire.SentApprovalID(a.refersTo, ""))
	if id == a.refersTo {
		return sent
	}
	return sent.Object().With(rawjson.Text(wire.ApprovalReference, id)).Raw()
}

func (ids Approvals) note(a *approval) {
	if a != nil && a.id != "" {
		ids[a.id] = a.sentID
	}
}

// ForLink is [ForLink] for each item of a context in turn.
func (ids Approvals) ForLink(item wire.Item, marks LinkMarks) (rawjson.Value, error) {
	h := wire.HeaderOf(item.JSON)
	sent, err := forLink(h, item, marks)
	a := approvalOf(h, item)
	ids.note(a)
	return ids.rename(a, sent), err
}

// withoutIDs returns an item with no id that an upstream may have given it. An
// item that is found by its id keeps the client's.
func withoutIDs(item wire.Item) wire.Item {
	if wire.HeaderOf(item.JSON).NeedsID() {
		return wire.Item{JSON: item.JSON}
	}
	return wire.Item{JSON: item.JSON.Object().Without("id").Raw()}
}
