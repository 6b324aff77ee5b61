package state

import (
	"cmp"
	"encoding/binary"
	"strconv"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// encodeRecord returns the stored form of a node's record. Its label is its parent, which the back end follows.
func (p place) encodeRecord(node string, r record) []byte {
	r.items = withNames(r.items)
	size := binary.MaxVarintLen32
	for _, item := range r.items {
		size += len(item.JSON) + len(item.UpstreamID) + 2*binary.MaxVarintLen32
	}
	b := binary.AppendUvarint(make([]byte, 0, size), uint64(r.outputs))
	for _, item := range r.items {
		b = append(binary.AppendUvarint(b, uint64(len(item.JSON))), item.JSON...)
		b = append(binary.AppendUvarint(b, uint64(len(item.UpstreamID))), item.UpstreamID...)
	}
	return p.vault.Encrypt(recordField(node), []byte(cmp.Or(r.parent, kv.NoLink)), b)
}

// The label of a response's head tells a move between tenants whether there is a run to wait for, and a log to take along.
const runningLabel, endedLabel = "running", "ended"

// encodeHead returns the stored form of a response's head. Its copies in other fields are the same bytes.
func (p place) encodeHead(node string, h head) []byte {
	var label string
	switch {
	case h.Status == Running:
		label = runningLabel
	case h.Logged:
		label = endedLabel
	}
	return p.vault.Encrypt(headPrefix+node, []byte(label), rawjson.Marshal(h))
}

// settingsName returns the name under which a tree keeps the settings that have a SHA-256, given in hex.
func (p place) settingsName(digest string) string { return p.vault.Digest(digest) }

// A conversationLabel is what is known of a conversation without its id, for those who measure or move a tenant.
type conversationLabel struct {
	Revision string `json:"revision"`
	Size     int64  `json:"size"`
	Last     string `json:"last,omitzero"` // the stored name of its last response's tree
}

// encodeConversation returns the stored form of a conversation's head.
func (p place) encodeConversation(h conversationHead) []byte {
	label := conversationLabel{Revision: h.Revision, Size: h.Size}
	if h.Last != nil {
		if last, ok := wire.ParseID(h.Last.ID); ok {
			label.Last = storedName(last)
		}
	}
	return p.vault.Encrypt(conversationField, rawjson.Marshal(label), rawjson.Marshal(h))
}

// batchName is what a batch of a log is bound to. The logs of one tree share a key, so it includes the node.
func batchName(node string, batch int) string { return "log:" + node + ":" + strconv.Itoa(batch) }
