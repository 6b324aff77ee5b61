package ledger

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
)

// formatVersion is the first byte of a page's rows, and of its details. state/FORMAT.md describes the rest.
const formatVersion = '1'

var (
	errDamaged = errors.New("its rows are damaged")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func (s *sheet) encodeRows() []byte {
	b := []byte{formatVersion}
	for l, c := range s.rows {
		b = l.appendTo(b)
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
	return withChecksum(b)
}

func (s *sheet) encodeDetails() []byte {
	b := []byte{formatVersion}
	for l, c := range s.rows {
		b = l.appendTo(b)
		for _, n := range c.details() {
			b = binary.AppendUvarint(b, uint64(*n))
		}
	}
	return withChecksum(b)
}

func (l label) appendTo(b []byte) []byte {
	for _, name := range []string{l.tenant, l.keyName, l.model} {
		b = append(binary.AppendUvarint(b, uint64(len(name))), name...)
	}
	return b
}

func withChecksum(b []byte) []byte {
	return binary.BigEndian.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

// decodeSheet reads what encodeRows and encodeDetails wrote. Either may be empty.
func decodeSheet(rows, details []byte) (*sheet, error) {
	s, detailsOf := &sheet{}, map[label]Counts{}
	err := readEach(details, func(l label, r *rowReader) { detailsOf[l] = r.details() })
	if err == nil {
		err = readEach(rows, func(l label, r *rowReader) { s.put(l, r.counts(detailsOf[l])) })
	}
	return s, err
}

// readEach checks some bytes, and calls read for what follows each label in them.
func readEach(b []byte, read func(label, *rowReader)) error {
	end := len(b) - crc32.Size
	switch {
	case len(b) == 0:
		return nil
	case b[0] != formatVersion:
		return fmt.Errorf("its rows have the format %q, and this version reads %q", b[0], formatVersion)
	case end < 1 || binary.BigEndian.Uint32(b[end:]) != crc32.Checksum(b[:end], castagnoli):
		return errDamaged
	}
	for r := (&rowReader{rest: b[1:end]}); len(r.rest) > 0; {
		if read(label{r.name(), r.name(), r.name()}, r); r.failed {
			return errDamaged
		}
	}
	return nil
}

// A rowReader takes values from the front of some bytes, and notes if they ran out.
type rowReader struct {
	rest   []byte
	failed bool
}

func (r *rowReader) details() (c Counts) {
	for _, n := range c.details() {
		*n = int64(min(r.number(), maxCount))
	}
	return c
}

// counts returns a row's counts, given its details.
func (r *rowReader) counts(c Counts) Counts {
	for _, n := range c.integers() {
		*n = int64(min(r.number(), maxCount))
	}
	c.Priced = r.number() != 0
	c.Cost = math.Float64frombits(r.number())
	c.EstimatedCost = math.Float64frombits(r.number())
	return c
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
