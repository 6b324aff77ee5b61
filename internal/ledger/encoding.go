package ledger

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
)

// formatVersion is the first byte of a stored sheet. state/FORMAT.md describes the rest.
const formatVersion = '1'

var (
	errDamaged = errors.New("its rows are damaged")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func (s *sheet) encode() []byte {
	b := []byte{formatVersion}
	for l, c := range s.rows {
		for _, name := range []string{l.tenant, l.keyName, l.model} {
			b = append(binary.AppendUvarint(b, uint64(len(name))), name...)
		}
		for _, n := range c.integers() {
			b = binary.AppendUvarint(b, uint64(*n))
		}
		var priced uint64
		if c.Priced {
			priced = 1
		}
		for _, n := range []uint64{priced, math.Float64bits(c.Cost), math.Float64bits(c.EstimatedCost)} {
			b = binary.AppendUvarint(b, n)
		}
	}
	return binary.BigEndian.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

// decodeSheet reads what encode wrote. No bytes are an empty sheet.
func decodeSheet(b []byte) (*sheet, error) {
	s, end := &sheet{}, len(b)-crc32.Size
	switch {
	case len(b) == 0:
		return s, nil
	case b[0] != formatVersion:
		return nil, fmt.Errorf("its rows have the format %q, and this version reads %q", b[0], formatVersion)
	case end < 1 || binary.BigEndian.Uint32(b[end:]) != crc32.Checksum(b[:end], castagnoli):
		return nil, errDamaged
	}
	for r := (&rowReader{rest: b[1:end]}); len(r.rest) > 0; {
		l, c := r.row()
		if r.failed {
			return nil, errDamaged
		}
		s.put(l, c)
	}
	return s, nil
}

// A rowReader takes values from the front of some bytes, and notes if they ran out.
type rowReader struct {
	rest   []byte
	failed bool
}

func (r *rowReader) row() (l label, c Counts) {
	l = label{r.name(), r.name(), r.name()}
	for _, n := range c.integers() {
		*n = int64(min(r.number(), maxCount))
	}
	c.Priced = r.number() != 0
	c.Cost = math.Float64frombits(r.number())
	c.EstimatedCost = math.Float64frombits(r.number())
	return l, c
}

func (r *rowReader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.failed = true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *rowReader) name() string {
	size := r.number()
	if size > uint64(len(r.rest)) {
		r.failed = true
		return ""
	}
	name := string(r.rest[:size])
	r.rest = r.rest[size:]
	return name
}
