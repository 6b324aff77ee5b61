package delta

import "bytes"

// maxMarkup bounds the text that waits because it may be calls.
const maxMarkup = 256 << 10

// A markupScanner finds the calls that a growing text may end in. Each method is given the
// whole text so far. Ordinary text costs it one search for "<".
//
// The zero value is ready.
type markupScanner struct {
	plain  int           // the text before this offset is no part of such calls
	next   int           // where the block after those in calls starts; equal to plain if there are none
	calls  []writtenCall // the whole ones between the two
	gaveUp bool

	// An unfinished block is read again only once the text has grown, and by the awaited word if there is one.
	seen    int
	awaited string

	quoting quoting
	quoted  int // how far quoting has read
}

// scan returns the offset from which the text may be calls, which is its length if it cannot be.
func (m *markupScanner) scan(text []byte) int {
	if m.hasNews(text) {
		m.read(text, false)
	}
	m.seen = len(text)
	if m.gaveUp = m.gaveUp || len(text)-m.plain > maxMarkup; m.gaveUp {
		m.plain, m.next, m.calls = len(text), len(text), nil
	}
	return m.plain
}

func (m *markupScanner) hasNews(text []byte) bool {
	return !m.gaveUp && len(text) > m.seen &&
		(m.awaited == "" || bytes.Contains(text[max(0, m.seen-len(m.awaited)):], []byte(m.awaited)))
}

// ending returns the calls that the text ends in if no more of it comes, and where they start.
func (m *markupScanner) ending(text []byte) (calls []writtenCall, from int) {
	m.scan(text)
	last := *m
	if !last.read(text, true) || len(last.calls) == 0 {
		return nil, len(text)
	}
	return last.calls, last.plain
}

// read goes through the text, and reports whether it got to the end. If not, the rest is an unfinished block.
func (m *markupScanner) read(text []byte, atEnd bool) bool {
	for m.awaited = ""; m.findBlock(text); {
		calls, c := readBlock(text[m.next:], atEnd)
		switch c.reading {
		case unfinished:
			m.awaited = c.awaited
			return false
		case fits:
			m.calls, m.next = append(m.calls, calls...), m.next+c.at
		case misfit:
			// What was read as a call's arguments is only quoted, so no block can start in it.
			m.passTo(m.next + max(1, len(bytes.TrimRight(text[m.next:m.next+c.at], whitespace))))
		}
	}
	return true
}

func (m *markupScanner) passTo(offset int) { m.plain, m.next, m.calls = offset, offset, nil }

// findBlock moves next to where a block may start, and reports whether there is such a place.
func (m *markupScanner) findBlock(text []byte) bool {
	if len(m.calls) > 0 {
		c := newCursor(text[m.next:], false)
		if c.want("<"); c.reading != misfit {
			return c.ok()
		}
		m.passTo(m.next)
	}
	for {
		at := bytes.IndexByte(text[m.next:], '<')
		if at < 0 {
			m.passTo(len(text))
			return false
		}
		m.passTo(m.next + at)
		m.quoting.read(text[m.quoted:m.next])
		if m.quoted = m.next; !m.quoting.isQuoted() {
			return true
		}
		m.next++
	}
}

// IsOnlyCalls reports whether a text is nothing but tool calls that a model has written out in its own markup.
func IsOnlyCalls(text string) bool {
	calls, from := new(markupScanner).ending(bytes.TrimSpace([]byte(text)))
	return len(calls) > 0 && from == 0
}
