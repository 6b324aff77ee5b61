package delta

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// textEvents is what the upstream's events have shown of a text.
type textEvents struct {
	joiner             rawjson.Joiner
	announced, indexed bool
}

// decode returns the whole characters that a delta's JSON value adds to a text.
func (up *upstreamItem) decode(t *text, fragment rawjson.Value) []byte {
	if fragment.Kind() != '"' {
		return textOf(fragment)
	}
	delta := t.joiner.Next(fragment)
	if t.joiner.Holding() {
		up.step.repairs |= repair.SplitCharacter
	}
	return delta
}

// prefill takes the text of an added event, which is empty if all is well.
func (up *upstreamItem) prefill(t *text, start []byte) {
	if len(start) > 0 && bytes.HasPrefix(start, t.body) {
		up.claim(t, start)
	}
}

// claim takes what an event says that the whole text is. A claim that is merely
// shorter than the deltas is ignored, unless it is a call's whole arguments.
func (out *Output) claim(t *text, whole []byte) {
	have, said := trimStart(t.body), trimStart(whole)
	switch {
	case bytes.HasPrefix(whole, t.body):
		out.extend(t, whole[len(t.body):])
		t.final = nil
	case bytes.HasPrefix(said, have):
		out.extend(t, said[len(have):])
		t.final = nil
		out.step.repairs |= repair.FinalTextShort
	case t.isRespelledBy(whole): // The client keeps the spelling of the deltas.
	case isPlaceholder(whole):
		out.step.repairs |= repair.FinalTextShort
	case t.isMendedBy(whole):
		out.replace(t, whole)
	case bytes.HasPrefix(have, bytes.TrimSpace(said)):
		out.step.repairs |= repair.FinalTextShort
	default:
		out.replace(t, whole)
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

// claimLogprobs takes the logprobs of a text's done event. They have no bytes, so
// they count only where nothing else has told as much.
func (up *upstreamItem) claimLogprobs(t *text, list rawjson.Value) {
	if whole := wire.ReadLogprobs(list); len(whole) > len(t.allLogprobs()) {
		up.setExtra(t, rawjson.Object{rawjson.Field("logprobs", rawjson.Array(whole...))})
	}
}

// dropHalfTag is for deltas that stop inside a tag. If the whole text shows that
// the message has tags, what the splitter holds back is no longer needed.
func (up *upstreamItem) dropHalfTag(whole []byte) {
	if !up.splitting {
		return
	}
	if _, answer := up.splitWhole(whole); len(answer) < len(whole) {
		up.splitter.flush()
		up.splitting = false
	}
}

// claimThought takes the thought out of a message's whole first text, and returns the answer.
func (up *upstreamItem) claimThought(whole []byte) []byte {
	thought, answer := up.splitWhole(whole)
	up.step.repairs |= up.splitter.repairs
	up.takeThought(thought)
	return answer
}

// takeThought takes the whole of a message's thought, if there is one.
func (up *upstreamItem) takeThought(thought []byte) {
	if len(thought) > 0 {
		own := up.ownThought()
		own.claim(own.texts[0], thought)
		own.compareWithOriginal()
		own.enqueue()
	}
}

// textWithoutThought returns the item's text, less any thought in a message.
func (s *snapshot) textWithoutThought() []byte {
	if s.kind != wire.Message {
		return s.text()
	}
	_, answer, _ := splitThought(s.text(), true)
	return answer
}
