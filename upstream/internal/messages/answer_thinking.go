package messages

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/seal"
)

// A thinking block becomes one reasoning item, whose seal has the signature. A
// client is sent one item at a time, so that item has to end when other output
// begins, even if the block is still open. What comes for the block after that
// goes in a further item, whose seal says that it resumes the first.

func thinkingSeal(s seal.Data) string {
	s.Field = seal.ThinkingField
	return s.String()
}

// openThinking makes b the block whose reasoning item is open.
func (t *translator) openThinking(b *answerBlock) {
	if t.thinking == b {
		return
	}
	t.closeText()
	t.thinking, b.resumed = b, b.output != nil
	if b.resumed {
		t.step.Note(repair.OverlappingItems)
	}
	b.output = t.step.OpenThinking(thinkingSeal(seal.Data{Resumes: b.resumed}))
}

func (t *translator) writeThinking(b *answerBlock, fragment rawjson.Value) {
	if text := b.joiner.Next(fragment); len(text) > 0 {
		t.openThinking(b)
		b.output.Append(text)
	}
}

func (t *translator) addSignature(b *answerBlock, fragment rawjson.Value) {
	b.signature = append(b.signature, rawjson.ValidUTF8(fragment.Text())...)
	t.step.Hold(len(fragment))
	if len(b.signature) > 0 && b.output == nil {
		t.openThinking(b)
	}
}

// closeThinking finishes the open reasoning item, if there is one.
func (t *translator) closeThinking() {
	if b := t.thinking; b != nil {
		b.output.Seal(thinkingSeal(seal.Data{Signature: string(b.signature), Resumes: b.resumed}))
		b.output.Close()
		t.thinking, b.signature = nil, nil
	}
}

// carryLateSignatures writes an item for each signature that came after its
// block's item had ended.
func (t *translator) carryLateSignatures() {
	for _, b := range t.thoughts {
		if len(b.signature) > 0 {
			t.openThinking(b)
			t.closeThinking()
		}
	}
}

func (t *translator) writeRedacted(data string) {
	t.closeText()
	t.step.OpenReasoning(thinkingSeal(seal.Data{Redacted: string(rawjson.ValidUTF8([]byte(data)))})).Close()
}
