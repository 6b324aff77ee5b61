package delta

import (
	"bytes"
	"strings"
)

// A mirror drops the second copy of a thought that a server sends twice: in a
// field or item of its own, and between tags. Pass every piece of reasoning
// through fromField or fromTags, and show what they return. Either copy may be ahead,
// and whitespace may differ. If the two turn out to be different thoughts, both
// are returned in full.
//
// The zero value is ready. It keeps a copy of the reasoning.
type mirror struct {
	field, tagged thoughtCopy
	fieldLeads    bool
	different     bool

	shown       []byte // without its whitespace
	endsInSpace bool   // what was shown ended in whitespace
}

// A thoughtCopy is one of the two ways by which a thought arrives.
type thoughtCopy struct {
	matched int    // how much of mirror.shown it has sent too
	dropped []byte // is owed to the reader if the thoughts turn out to differ
}

// fromField returns what is new in a piece of reasoning from a field or an item.
func (m *mirror) fromField(thought []byte) []byte { return m.next(&m.field, thought) }

// fromTags returns what is new in a piece of reasoning from a [tagSplitter].
func (m *mirror) fromTags(thought []byte) []byte { return m.next(&m.tagged, thought) }

func (m *mirror) next(from *thoughtCopy, piece []byte) []byte {
	if len(piece) == 0 || m.different {
		return piece
	}
	if len(m.shown) == 0 || m.fieldLeads == (from == &m.field) {
		return m.show(from, piece)
	}
	start := len(from.dropped)
	from.dropped = append(from.dropped, piece...)
	for i, b := range piece {
		switch {
		case isSpace(b):
		case from.matched == len(m.shown):
			return m.overtake(from, start+i)
		case b == m.shown[from.matched]:
			from.matched++
		default:
			owed := from.dropped
			*m = mirror{different: true}
			return owed
		}
	}
	return nil
}

// overtake shows the copy that was behind, from the offset where it has got ahead.
func (m *mirror) overtake(from *thoughtCopy, offset int) []byte {
	if !m.endsInSpace {
		offset = len(bytes.TrimRight(from.dropped[:offset], whitespace))
	}
	piece := from.dropped[offset:]
	from.dropped = nil
	return m.show(from, piece)
}

func (m *mirror) show(from *thoughtCopy, piece []byte) []byte {
	for _, b := range piece {
		if !isSpace(b) {
			m.shown = append(m.shown, b)
		}
	}
	from.matched = len(m.shown)
	m.fieldLeads, m.endsInSpace = from == &m.field, isSpace(piece[len(piece)-1])
	return piece
}

func isSpace(b byte) bool { return b <= ' ' && strings.IndexByte(whitespace, b) >= 0 }
