package delta

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// A repeat follows an output that may be only an earlier one sent again. An item
// cannot be taken back, so the output waits for as long as that is possible.
type repeat struct {
	of *Output // nil once the output has proved to be new

	text, offset int // how far into the original's texts the deltas have come
}

// follow takes the output's next delta, and ends the suspicion at the first byte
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

func (out *Output) mayBeRepeat() bool { return out.repeat.of != nil }

// isRepeat reports whether the output, as it stands, only repeats an earlier one.
// An item that is replayed may have lost its text on the way.
func (out *Output) isRepeat() bool {
	original := out.repeat.of
	if original == nil {
		return false
	}
	if !out.isText() && !out.isTool() { // It has no text, so its fields are all that it says.
		return !slices.ContainsFunc(out.fields, func(m rawjson.Member) bool { return !sameArguments(m.Value, original.fields.Get(m.Name)) })
	}
	_, _, equal := out.alike(out.Text(), original.Text())
	return equal || isPlaceholder(out.Text()) && !original.madeByUs
}

// dropRepeat treats a repeat as sent. The original gets any field that it lacks,
// such as the seal of a thought that first came between tags.
func (out *Output) dropRepeat() {
	out.shown, out.opaqueSent = true, len(out.opaque)
	for _, t := range out.texts {
		t.sent = len(t.body)
	}
	out.repeat.of.takeFields(out.id, out.fields)
	out.step.repairs |= repair.RepeatedEvent
}

// alike gives a text the repairs that the output's own has had, so that the two can be
// compared. equal means that they differ at most in spacing, or in the order of JSON members.
func (out *Output) alike(said, have []byte) (_, _ []byte, equal bool) {
	if out.kind == wire.Message {
		_, said = out.splitWhole(said)
	}
	if out.isCall() {
		said, have = firstArguments(said), firstArguments(have)
		return said, have, sameArguments(said, have) && !isBlank(said)
	}
	return said, have, sameWords(said, have) && !isBlank(said)
}
