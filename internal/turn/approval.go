package turn

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// approvalFinder returns a function that gives the client's id for an approval
// request of the context, from the id that the upstream was sent. Few answers name
// one, and it is nearly always recent, so the context is read backwards, on demand, and once.
func approvalFinder(context []wire.Item) func(sentID string) string {
	ids, unread := map[string]string{}, len(context)
	return func(sentID string) string {
		for ids[sentID] == "" && unread > 0 {
			unread--
			if h := wire.HeaderOf(context[unread].JSON); h.Type == wire.ApprovalRequest {
				// A router or an adaptation may have kept the upstream's own id back.
				ids[wire.SentApprovalID(h.ID, "")] = h.ID
				ids[wire.SentApprovalID(h.ID, context[unread].UpstreamID)] = h.ID
			}
		}
		return ids[sentID]
	}
}

// linkApprovals makes each approval in the input name its request by the id in that request's JSON, by which it is
// found later. A client may have listed the request under another id, as after it was deleted and added again.
func linkApprovals(context, input []wire.Item) {
	var renamed map[string]string
	for i, item := range input {
		if item.JSON.Get("type").Str() != wire.ApprovalResponse {
			continue
		}
		if renamed == nil {
			renamed = renamedRequests(context)
		}
		if id := renamed[item.JSON.Get(wire.ApprovalReference).Str()]; id != "" {
			input[i].JSON = item.JSON.Object().With(rawjson.Text(wire.ApprovalReference, id)).Raw()
		}
	}
}

// renamedRequests returns the id in each approval request's JSON, by the other ids that the request is known by.
// Requests that share an id are left out, because an approval of one must never run the other.
func renamedRequests(context []wire.Item) map[string]string {
	requests := slices.DeleteFunc(slices.Clone(context), func(item wire.Item) bool { return item.JSON.Get("type").Str() != wire.ApprovalRequest })
	uses, renamed := map[string]int{}, map[string]string{}
	for _, request := range requests {
		uses[request.JSON.Get("id").Str()]++
	}
	for _, request := range requests {
		own := request.JSON.Get("id").Str()
		for _, id := range request.KnownIDs() {
			if id != "" && uses[id] == 0 && uses[own] == 1 {
				renamed[id] = own
			}
		}
	}
	return renamed
}
