package turn

import (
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
