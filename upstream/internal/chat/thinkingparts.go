package chat

import (
	"cmp"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// thinkingParts is a seal's Field for reasoning that came as parts of the content, as
// Mistral's does. Its models reason worse in later steps unless it goes back that way.
const thinkingParts = "thinking_parts"

// readThinkingPart takes the reasoning in one part of the content, if that has any.
func (t *translator) readThinkingPart(part rawjson.Value) {
	thoughts := part.Get("thinking")
	if thoughts == nil {
		return
	}
	for thought := range thoughts.Elements() {
		text := rawjson.ValidUTF8(thought.Get("text").Text())
		t.vendor.noteReasoningField(thinkingParts, len(text) == 0)
		t.step.Think(text)
	}
	if signature := rawjson.ValidUTF8(part.Get("signature").Text()); len(signature) > 0 {
		t.vendor.pending.Signature = string(signature)
		t.step.Hold(len(signature))
	}
}

// spellThinkingParts writes a step's content as its reasoning, and then its text.
func spellThinkingParts(list *rawjson.Body, step lower.Message) {
	list.Syntax(`,"content":[{"type":"thinking","thinking":[{"type":"text","text":"`)
	writeTexts(list, step, true)
	list.Syntax(`"}]`)
	var signature string
	for _, text := range step.Texts {
		if text.Seal != nil {
			signature = cmp.Or(text.Seal.Signature, signature)
		}
	}
	if signature != "" {
		list.Member(`,"signature":`, rawjson.Quote(signature))
	}
	if step.HasText() {
		list.Syntax(`},{"type":"text","text":"`)
		writeTexts(list, step, false)
		list.Syntax(`"`)
	}
	list.Syntax("}]")
}
