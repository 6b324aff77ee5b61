package delta

import (
	"bytes"
	"unicode"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
)

// A text is one streamable text of a source. It learns from deltas, and from
// claims of what the whole is, in any order.
type text struct {
	channel  *channel
	position int // among its source's texts
	extra    rawjson.Object
	logprobs rawjson.Value // of the latest delta
	joiner   rawjson.Joiner

	body  []byte // the most that is known; what has been sent never changes
	heard int    // how far the upstream's deltas have come
	sent  int    // how far ours have
	final []byte // a claim that contradicts what was sent

	announced, closed bool  // by the upstream's part events
	part              *part // where its deltas go now
}

// hear takes a delta. Deltas may repeat what a claim has already told.
func (t *text) hear(fragment rawjson.Value, n *notes) {
	var delta []byte
	if fragment.Kind() == '"' {
		delta = t.joiner.Next(fragment)
	} else {
		delta = textOf(fragment)
	}
	if t.joiner.Holding() {
		n.repairs |= repair.SplitCharacter
	}
	if t.heard == 0 && t.sent == 0 && len(delta) > 0 && isPlaceholder(t.body) {
		t.body = t.body[:0]
	}
	known := t.body[t.heard:]
	if bytes.HasPrefix(known, delta) {
		t.heard += len(delta)
		return
	}
	t.extend(bytes.TrimPrefix(delta, known), n)
	t.heard, t.final = len(t.body), nil
}

// claim takes word of the whole text.
func (t *text) claim(whole []byte, n *notes) {
	have, said := bytes.TrimLeftFunc(t.body, unicode.IsSpace), bytes.TrimLeftFunc(whole, unicode.IsSpace)
	switch {
	case bytes.HasPrefix(whole, t.body):
		t.extend(whole[len(t.body):], n)
		t.final = nil
	case bytes.HasPrefix(said, have):
		t.extend(said[len(have):], n)
		t.final = nil
		n.repairs |= repair.FinalTextShort
	case isPlaceholder(whole) || bytes.HasPrefix(have, bytes.TrimSpace(said)):
		n.repairs |= repair.FinalTextShort
	default:
		t.contradict(whole, n)
	}
}

// contradict lets a final text stand: at once if the client has seen nothing
// against it, else from the text's done event on.
func (t *text) contradict(whole []byte, n *notes) {
	if t.heard > 0 || t.sent > 0 {
		n.repairs |= repair.FinalTextDiffers
	}
	n.size += int64(max(0, len(whole)-max(len(t.body), len(t.final))))
	if bytes.HasPrefix(whole, t.body[:t.sent]) {
		t.body = bytes.Clone(whole)
		t.heard = min(t.heard, t.sent)
	} else {
		t.final = bytes.Clone(whole)
	}
}

func (t *text) extend(more []byte, n *notes) {
	t.body = append(t.body, more...)
	n.size += int64(len(more))
}

// value is the text as it will stand.
func (t *text) value() []byte {
	if t.final != nil {
		return t.final
	}
	return t.body
}

// isPlaceholder reports whether an upstream may have written b for want of the text.
func isPlaceholder(b []byte) bool {
	b = bytes.TrimSpace(b)
	return len(b) == 0 || string(b) == "{}"
}

// related reports whether one text is the start of the other, outer white space aside.
func related(a, b []byte) bool {
	a, b = bytes.TrimSpace(a), bytes.TrimSpace(b)
	return bytes.HasPrefix(a, b) || bytes.HasPrefix(b, a)
}

// squeeze returns b without its white space.
func squeeze(b []byte) []byte { return bytes.Join(bytes.Fields(b), nil) }

// covered returns how much of said is told by have, and whether their words
// agree that far. Parts are often joined with other white space than they had.
func covered(said, have []byte) (int, bool) {
	left := len(squeeze(have))
	switch {
	case left == 0 || !related(squeeze(said), squeeze(have)):
		return 0, false
	case bytes.HasPrefix(said, have):
		return len(have), true
	case left >= len(squeeze(said)):
		return len(said), true
	}
	rest := said
	for word := range bytes.FieldsSeq(said) {
		taken := min(left, len(word))
		if rest, left = bytes.TrimLeftFunc(rest, unicode.IsSpace)[taken:], left-taken; left == 0 {
			break
		}
	}
	return len(said) - len(rest), true
}
