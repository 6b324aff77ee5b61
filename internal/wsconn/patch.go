package wsconn

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"
)

const (
	// Larger events are not deltas, and no patch is made to them.
	maxBase, maxParts = 2 << 10, 64
	// maxPatch is about the size from which a flush of zstd takes less.
	maxPatch = 32
)

var errBadPatch = fmt.Errorf("%w: a patch does not fit the event before it", ErrDamaged)

// A Patcher writes or reads a lane's events as their differences from the event before. A delta
// differs only in its text and its sequence_number, and the number can be foreseen.
//
// An event is cut into parts at its quotation marks, so any bytes come back as they were. A [Patch]
// is a varint with a bit for each part that is replaced, and then the new parts, with a quotation
// mark between each two. A [SamePatch] has only the new parts, for the same places as the last time.
//
// Both ends must see all of the lane's events, in order. The zero value is ready for use.
type Patcher struct {
	base     []byte   // the last small event, with its sequence_number raised by one
	parts    [][]byte // of base
	replaced uint64   // by the last patch

	fresh [][]byte // the parts of the event or the patch in hand
	patch []byte
}

// Diff returns the patch for an event, which is valid until the next call. If there is no small
// one, the event must go whole, and the other end must [Patcher.Note] it.
func (p *Patcher) Diff(event []byte) (op Op, patch []byte, ok bool) {
	defer p.Note(event)
	if len(event) > maxBase {
		return 0, nil, false
	}
	if p.fresh = split(p.fresh[:0], event); len(p.fresh) != len(p.parts) {
		return 0, nil, false
	}
	var changed uint64
	for i, part := range p.fresh {
		if !bytes.Equal(part, p.parts[i]) {
			changed |= 1 << i
		}
	}
	op, p.patch = Patch, p.appendParts(binary.AppendUvarint(p.patch[:0], changed), changed)
	patch = p.patch
	if changed&^p.replaced == 0 { // A word that comes twice is cheaper to send again than to name other places.
		p.patch = p.appendParts(p.patch, p.replaced)
		if same := p.patch[len(patch):]; len(same) <= len(patch) && bits.Len64(p.replaced) <= len(p.parts) {
			op, patch, changed = SamePatch, same, p.replaced
		}
	}
	if len(patch) > maxPatch {
		return 0, nil, false
	}
	p.replaced = changed
	return op, patch, true
}

func (p *Patcher) appendParts(patch []byte, places uint64) []byte {
	for i, part := range p.fresh {
		if places>>i&1 == 0 {
			continue
		}
		if patch = append(patch, part...); places>>i > 1 {
			patch = append(patch, '"')
		}
	}
	return patch
}

// Apply returns the event that a patch stands for, in memory of its own.
func (p *Patcher) Apply(op Op, patch []byte) ([]byte, error) {
	if op == Patch {
		places, n := binary.Uvarint(patch)
		if n <= 0 {
			return nil, errBadPatch
		}
		p.replaced, patch = places, patch[n:]
	}
	if p.fresh = p.fresh[:0]; p.replaced != 0 || len(patch) > 0 {
		p.fresh = split(p.fresh, patch)
	}
	if len(p.parts) == 0 || bits.Len64(p.replaced) > len(p.parts) || bits.OnesCount64(p.replaced) != len(p.fresh) {
		return nil, errBadPatch
	}
	event, fresh := make([]byte, 0, len(p.base)+len(patch)+1), p.fresh
	for i, part := range p.parts {
		if p.replaced>>i&1 != 0 {
			part, fresh = fresh[0], fresh[1:]
		}
		event = append(append(event, part...), '"')
	}
	event = event[:len(event)-1]
	p.Note(event)
	return event, nil
}

// Note takes an event as the one before the next.
func (p *Patcher) Note(event []byte) {
	clear(p.fresh) // They would keep their event's memory alive.
	if len(event) > maxBase {
		return
	}
	p.base = appendWithNextNumber(p.base[:0], event)
	if p.parts = split(p.parts[:0], p.base); len(p.parts) > maxParts {
		p.parts = p.parts[:0]
	}
}

// split cuts text at the quotation marks that are not escaped. It stops at one part more than maxParts.
func split(parts [][]byte, text []byte) [][]byte {
	start := 0
	for i := 0; i < len(text) && len(parts) < maxParts; i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}

func appendWithNextNumber(dst, event []byte) []byte {
	_, after, _ := bytes.Cut(event, []byte(`"sequence_number":`))
	number := bytes.TrimLeft(after, " ")
	rest := bytes.TrimLeft(number, "0123456789")
	n, err := strconv.ParseUint(string(number[:len(number)-len(rest)]), 10, 63)
	if err != nil {
		return append(dst, event...)
	}
	dst = append(dst, event[:len(event)-len(number)]...)
	return append(strconv.AppendUint(dst, n+1, 10), rest...)
}
