package chat

import "github.com/statefuld/statefuld/upstream/internal/convert"

// writeText streams text, in a new item if the open one is of another kind.
func (t *Translator) writeText(c *convert.Channel, text []byte) {
	if len(text) == 0 {
		return
	}
	if t.out.OpenChannel() != c {
		t.closeText()
		if c == convert.ReasoningText {
			t.out.OpenText(c, t.vendor.openingSeal())
		} else {
			t.out.OpenText(c)
		}
	}
	if c == convert.OutputText {
		t.writeAnswer(text)
		return
	}
	t.notes.afterThought = c == convert.ReasoningText
	t.out.WriteText(text)
}

func (t *Translator) closeText() {
	if t.out.OpenChannel() == convert.OutputText {
		t.flushCitations()
	}
	if t.out.OpenChannel() == convert.ReasoningText {
		t.out.CloseText(t.vendor.seal())
	} else {
		t.out.CloseText()
	}
}

// carryVendorData writes an empty reasoning item to carry the vendor data that
// no earlier reasoning item has sealed.
func (t *Translator) carryVendorData() {
	if t.vendor.unsent(len(t.calls.all) > 0) {
		item := convert.ReasoningText.Item(nil, t.vendor.seal())
		t.out.Done(t.out.Add(item), item)
	}
}
