package wire

import (
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// ApprovalReference is the one member by which an item names another item's id.
// All other links between items go by call id.
const ApprovalReference = "approval_request_id"

// ApprovalNamedBy returns the id of the approval request that an item refers to, or "".
func ApprovalNamedBy(h Header, item rawjson.Value) string {
	if !strings.HasPrefix(h.Type, "mcp_") {
		return ""
	}
	return item.Get(ApprovalReference).Str()
}

// SentApprovalID returns the id under which an approval request goes upstream.
// Other items go without an id when the upstream's is not known, but this one needs
// an id to be answered by. So it then gets a stand-in for ours, under the prefix that OpenAI demands.
func SentApprovalID(id, upstreamID string) string {
	if upstreamID != "" {
		return upstreamID
	}
	id = WithStandIns(id)
	if _, _, isOurs := ParseItemID(id); !isOurs {
		return id
	}
	_, body, _ := strings.Cut(id, "_")
	return "mcpr_" + body
}
