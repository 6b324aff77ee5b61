package delta

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
)

// A text is one streamable text of a source. It learns from deltas, and from
// claims of what the whole is, in any order.
type text struct {
	source   *source
	channel  *channel
	position int // among its source's texts
	extra    rawjson.Object
	joiner   rawjson.Joiner
	notes

	body     []byte // the most that is known; what has been sent never changes
	received int    // how far into body the upstream's deltas have come
	sent     int    // how far into body our own deltas have come
	blank    int    // how far body is known to be white space
	final    []byte // a claim that contradicts what was sent

	// What the upstream's events for the text have had.
	announced, closed, indexed bool

	part *part // where its deltas go now
}

// decode returns the whole characters that a delta's JSON value adds to a text.
func (src *source) decode(t *text, fragment rawjson.Value) []byte {
	if fragment.Kind() != '"' {
		return textOf(fragment)
	}
	delta := t.joiner.Next(fragment)
	if t.joiner.Holding() {
		src.repairs |= repair.SplitCharacter
	}
	return delta
}

// receive takes a delta, which may repeat what a claim has already told.
func (src *source) receive(t *text, delta []byte) {
	src.repeat.follow(delta)
	if t.received == 0 && t.sent == 0 && len(delta) > 0 && t.channel.list == "" && isPlaceholder(t.body) {
		t.body = t.body[:0]
	}
	claimed := t.body[t.received:]
	if bytes.HasPrefix(claimed, delta) {
		t.received += len(delta)
		return
	}
	src.extend(t, bytes.TrimPrefix(delta, claimed))
	t.received, t.final = len(t.body), nil
}

// prefill takes the text of an added event, which is empty if all is well.
func (src *source) prefill(t *text, start []byte) {
	if len(start) > 0 && bytes.HasPrefix(start, t.body) {
		src.claim(t, start)
	}
}

// claim takes what an event says that the whole text is. A claim that is merely
// shorter than the deltas is ignored, unless it is a call's whole arguments.
func (src *source) claim(t *text, whole []byte) {
	have, said := trimStart(t.body), trimStart(whole)
	switch {
	case bytes.HasPrefix(whole, t.body):
		src.extend(t, whole[len(t.body):])
		t.final = nil
	case bytes.HasPrefix(said, have):
		src.extend(t, said[len(have):])
		t.final = nil
		src.repairs |= repair.FinalTextShort
	case t.isRespelledBy(whole): // The client keeps the spelling of the deltas.
	case isPlaceholder(whole):
		src.repairs |= repair.FinalTextShort
	case t.isMendedBy(whole):
		src.replace(t, whole)
	case bytes.HasPrefix(have, bytes.TrimSpace(said)):
		src.repairs |= repair.FinalTextShort
	default:
		src.replace(t, whole)
	}
}

// isRespelledBy reports whether the text is a call's arguments, and whole is the same JSON value.
func (t *text) isRespelledBy(whole []byte) bool {
	return t.channel == arguments && sameArguments(whole, t.body)
}

// isMendedBy reports whether the text is a call's broken arguments, and whole is good ones.
func (t *text) isMendedBy(whole []byte) bool {
	return t.channel == arguments && rawjson.IsObject(whole) && !rawjson.Valid(t.body)
}

// replace lets a final text stand against the deltas: at once if the client has
// seen nothing that contradicts it, and otherwise from the text's done event on.
func (src *source) replace(t *text, whole []byte) {
	if t.received > 0 || t.sent > 0 {
		src.repairs |= repair.FinalTextDiffers
	}
	src.size += int64(max(0, len(whole)-max(len(t.body), len(t.final))))
	if bytes.HasPrefix(whole, t.body[:t.sent]) {
		t.body, t.final = bytes.Clone(whole), nil
		t.received, t.blank = min(t.received, t.sent), 0
	} else {
		t.final = bytes.Clone(whole)
	}
}

func (src *source) extend(t *text, more []byte) {
	t.body = append(t.body, more...)
	src.size += int64(len(more))
}

// value is the text as it will stand.
func (t *text) value() []byte {
	if t.final != nil {
		return t.final
	}
	return t.body
}

// hasWords reports whether the text has more than white space. It remembers how
// far it has looked, because a model can send white space for a long time.
func (t *text) hasWords() bool {
	t.blank = len(t.body) - len(trimStart(t.body[t.blank:]))
	return t.blank < len(t.body)
}
