package delta

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// noteApproval remembers the client's id for an approval request of this response.
func (w *Writer) noteApproval(it *item) {
	if it.output.kind == wire.ApprovalRequest && it.output.id != "" {
		w.approvals[it.output.id] = it.id
	}
}

// renameReference makes an item that names an approval request name it by the client's
// id. The upstream may give the reference late, so this is done for each rendering.
func (w *Writer) renameReference(fields rawjson.Object) rawjson.Object {
	upstreamID := fields.Get(wire.ApprovalReference).Str()
	if upstreamID == "" {
		return fields
	}
	id := w.approvals[upstreamID]
	if id == "" && w.opts.FindApproval != nil {
		id = w.opts.FindApproval(upstreamID)
	}
	if id == "" {
		return fields
	}
	return fields.With(rawjson.Text(wire.ApprovalReference, id))
}
