package state

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/statefuld/statefuld/state/internal/kv"
)

// A record is the stored form of some items that follow a parent's.
type record struct {
	parent  string // a node; "" for a record that holds its whole context
	items   []Item
	outputs int // how many of the last items the model made in this turn
}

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

var errDamagedRecord = fmt.Errorf("%w: a record is damaged", errUnreadable)

// decodeRecord reads the stored form of a node's record.
func (p place) decodeRecord(node string, stored []byte) (record, error) {
	link, content, err := p.vault.Decrypt(recordField(node), stored)
	if err != nil {
		return record{}, unreadable(err)
	}
	r, err := parseRecord(content)
	if string(link) != kv.NoLink {
		r.parent = string(link)
	}
	return r, err
}

// parseRecord reads all of a record but its parent. The items are slices of b.
func parseRecord(b []byte) (record, error) {
	outputs, n := binary.Uvarint(b)
	if n <= 0 {
		return record{}, errDamagedRecord
	}
	var r record
	for rest := b[n:]; len(rest) > 0; {
		var json, id []byte
		json, rest = cutField(rest)
		if id, rest = cutField(rest); id == nil {
			return record{}, errDamagedRecord
		}
		r.items = append(r.items, Item{JSON: json, UpstreamID: string(id)})
	}
	var err error
	if r.items, err = takeNames(r.items); err != nil || outputs > uint64(len(r.items)) {
		return record{}, errDamagedRecord
	}
	r.outputs = int(outputs)
	return r, nil
}

// cutField splits off bytes that follow their length. Both results are nil if it cannot.
func cutField(b []byte) (field, rest []byte) {
	size, n := binary.Uvarint(b)
	if n <= 0 || size > uint64(len(b)-n) {
		return nil, nil
	}
	end := n + int(size)
	return b[n:end:end], b[end:]
}
