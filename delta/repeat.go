package delta

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
)

// A repeat follows a source that may be only an earlier one sent again. An item
// cannot be taken back, so the source waits for as long as that is possible.
type repeat struct {
	of *source // nil once the source has proved to be new

	text, offset int // how far into the original's texts the deltas have come
}

// follow takes the source's next delta, and ends the suspicion at the first byte
// that the original does not have. White space is not compared.
func (r *repeat) follow(delta []byte) {
	for _, b := range delta {
		if r.of != nil && !isSpace(b) && !r.advanceOver(b) {
			r.of = nil
		}
	}
}

// advanceOver reports whether b is the original's next byte apart from white space.
func (r *repeat) advanceOver(b byte) bool {
	for ; r.text < len(r.of.texts); r.text, r.offset = r.text+1, 0 {
		for body := r.of.texts[r.text].value(); r.offset < len(body); {
			next := body[r.offset]
			r.offset++
			if !isSpace(next) {
				return next == b
			}
		}
	}
	return false
}

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\t' || b == '\r' }

// compareWithOriginal ends the suspicion if an event's whole text has brought other words.
func (src *source) compareWithOriginal() {
	if src.isText() && src.mayBeRepeat() && !related(squeeze(src.text()), squeeze(src.repeat.of.text())) {
		src.repeat.of = nil
	}
}

func (src *source) mayBeRepeat() bool { return src.repeat.of != nil }

// isRepeat reports whether the source, as it stands, only repeats an earlier one.
// An item that is replayed may have lost its text on the way.
func (src *source) isRepeat() bool {
	original := src.repeat.of
	if original == nil {
		return false
	}
	if !src.isText() && !src.isTool() { // It has no text, so its fields are all that it says.
		return !slices.ContainsFunc(src.fields, func(m rawjson.Member) bool { return !sameArguments(m.Value, original.fields.Get(m.Name)) })
	}
	_, equal := src.compareText(src.text(), original.text())
	return equal || isPlaceholder(src.text()) && !original.madeByUs
}

// dropRepeat treats a repeat as sent. The original gets any field that it lacks,
// such as the seal of a thought that first came between tags.
func (src *source) dropRepeat() {
	src.shown, src.opaqueSent = true, len(src.opaque)
	for _, t := range src.texts {
		t.sent = len(t.body)
	}
	src.repeat.of.takeFields(src.id, src.fields)
	src.repairs |= repair.RepeatedEvent
}
