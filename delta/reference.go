package delta

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// noteApproval remembers the client's id for an approval request of this answer.
func (s *Stream) noteApproval(it *item) {
	if it.src.kind == wire.ApprovalRequest && it.src.id != "" {
		s.approvals[it.src.id] = it.id
	}
}

// renameReference makes an item that names an approval request name it by the client's
// id. The upstream may give the reference late, so this is done for each rendering.
func (s *Stream) renameReference(fields rawjson.Object) rawjson.Object {
	upstreamID := fields.Get(wire.ApprovalReference).Str()
	if upstreamID == "" {
		return fields
	}
	id := s.approvals[upstreamID]
	if id == "" && s.findApproval != nil {
		id = s.findApproval(upstreamID)
	}
	if id == "" {
		return fields
	}
	return fields.With(rawjson.Text(wire.ApprovalReference, id))
}
