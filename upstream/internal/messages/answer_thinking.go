package messages

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/upstream/internal/convert"
)

// A thinking block becomes one reasoning item, whose seal has the signature. A
// client is sent one item at a time, so that item has to end when other output
// begins, even if the block is still open. What comes for the block after that
// goes in a further item, whose seal says that it resumes the first.

func thinkingSeal(s seal.Data) rawjson.Member {
	s.Field = seal.ThinkingField
	return rawjson.Text("encrypted_content", s.String())
}

// openThinking makes b the block whose reasoning item is open.
func (t *translator) openThinking(b *answerBlock) {
	if t.thinking == b {
		return
	}
	t.closeText()
	t.thinking, b.resumed, b.hasItem = b, b.hasItem, true
	if b.resumed {
		t.out.Repairs |= repair.OverlappingItems
		t.out.HeldBytes += blockOverhead
	}
	t.out.OpenText(convert.ReasoningText, thinkingSeal(seal.Data{Resumes: b.resumed}))
}

func (t *translator) writeThinking(b *answerBlock, fragment rawjson.Value) {
	if text := b.joiner.Next(fragment); len(text) > 0 {
		t.openThinking(b)
		t.out.WriteText(text)
	}
}

func (t *translator) addSignature(b *answerBlock, fragment rawjson.Value) {
	b.signature = append(b.signature, rawjson.ValidUTF8(fragment.Text())...)
	t.out.HeldBytes += int64(len(fragment))
	if len(b.signature) > 0 && !b.hasItem {
		t.openThinking(b)
	}
}

// closeThinking finishes the open reasoning item, if there is one.
func (t *translator) closeThinking() {
	if b := t.thinking; b != nil {
		t.out.CloseText(thinkingSeal(seal.Data{Signature: string(b.signature), Resumes: b.resumed}))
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
	item := convert.ReasoningText.Item(nil, thinkingSeal(seal.Data{Redacted: string(rawjson.ValidUTF8([]byte(data)))}))
	t.out.Done(t.out.Add(item), item)
	t.out.HeldBytes += int64(len(data))
}
