package state

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/statefuld/statefuld/state/internal/kv"
)

// formatVersion is in every record and head. The formats are for good: see
// docs/storage.md, and the fixture in testdata.
const formatVersion = 1

var checksums = crc32.MakeTable(crc32.Castagnoli)

// A record is the stored form of some items that follow a parent's.
type record struct {
	parent  string // a node; "" for a record that holds its whole context
	items   []Item
	outputs int // how many of the last items the model made in this turn
}

func (r record) encode() []byte {
	r.items = withNames(r.items)
	size := kv.LinkEnd + 2*binary.MaxVarintLen32 + crc32.Size
	for _, item := range r.items {
		size += len(item.JSON) + len(item.UpstreamID) + 2*binary.MaxVarintLen32
	}
	b := append(append(make([]byte, 0, size), '0'+formatVersion), cmp.Or(r.parent, kv.NoLink)...)
	b = binary.AppendUvarint(b, uint64(r.outputs))
	for _, item := range r.items {
		b = append(binary.AppendUvarint(b, uint64(len(item.JSON))), item.JSON...)
		b = append(binary.AppendUvarint(b, uint64(len(item.UpstreamID))), item.UpstreamID...)
	}
	return binary.BigEndian.AppendUint32(b, crc32.Checksum(b, checksums))
}

var errDamagedRecord = fmt.Errorf("%w: a record is damaged", ErrUnavailable)

func unknownVersion(version int) error {
	return fmt.Errorf("%w: it holds format %d, and this version of statefuld reads format %d", ErrUnavailable, version, formatVersion)
}

// decodeRecord returns items that are slices of b.
func decodeRecord(b []byte) (record, error) {
	if len(b) < kv.LinkEnd+crc32.Size {
		return record{}, errDamagedRecord
	}
	if version := int(b[0]) - '0'; version != formatVersion {
		return record{}, unknownVersion(version)
	}
	body, sum := b[:len(b)-crc32.Size], b[len(b)-crc32.Size:]
	outputs, n := binary.Uvarint(body[kv.LinkEnd:])
	if n <= 0 || binary.BigEndian.Uint32(sum) != crc32.Checksum(body, checksums) {
		return record{}, errDamagedRecord
	}
	var r record
	if link := string(b[kv.LinkStart:kv.LinkEnd]); link != kv.NoLink {
		r.parent = link
	}
	for rest := body[kv.LinkEnd+n:]; len(rest) > 0; {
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
