package chat

import (
	"slices"
	"strconv"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A channel is one kind of text: the type of its item, the name of its parts and
// events, and the field of a part that holds the text.
type channel struct{ itemType, name, field string }

var (
	outputText    = &channel{wire.Message, "output_text", "text"}
	refusalText   = &channel{wire.Message, "refusal", "refusal"}
	reasoningText = &channel{wire.Reasoning, "reasoning_text", "text"}
)

// A writer writes Responses events. A Chat upstream gives its output no ids, so
// the items are known by their indexes alone.
type writer struct {
	buf    []byte
	events [][]byte
	items  []rawjson.Value // by output index; nil until done
	open   *openText
}

// openText is the item that text is being streamed into.
type openText struct {
	channel *channel
	index   int
	text    []byte
}

func (w *writer) reset() { w.buf, w.events = w.buf[:0], w.events[:0] }

func (w *writer) emit(name string, members ...rawjson.Member) {
	w.events = append(w.events, append(rawjson.Object{rawjson.Text("type", name)}, members...).Raw())
}

func (w *writer) emitDelta(name string, index int, text []byte) {
	start := len(w.buf)
	w.buf = append(append(append(w.buf, `{"type":"response.`...), name...), `.delta","output_index":`...)
	w.buf = append(strconv.AppendInt(w.buf, int64(index), 10), `,"delta":`...)
	w.buf = append(rawjson.AppendQuote(w.buf, text), '}')
	w.events = append(w.events, w.buf[start:])
}

// add announces an item, and returns its index.
func (w *writer) add(item rawjson.Object) int {
	w.emit("response.output_item.added", rawjson.Field("output_index", rawjson.Int(len(w.items))), rawjson.Field("item", item.Raw()))
	w.items = append(w.items, nil)
	return len(w.items) - 1
}

func (w *writer) done(index int, item rawjson.Object) {
	w.items[index] = item.Raw()
	w.emit("response.output_item.done", rawjson.Field("output_index", rawjson.Int(index)), rawjson.Field("item", w.items[index]))
}

func (w *writer) emitTerminal(outcome wire.Outcome) {
	finished := slices.DeleteFunc(slices.Clone(w.items), rawjson.Value.Null)
	w.emit("response."+outcome.Status, rawjson.Field("response", rawjson.AppendMerged(nil, rawjson.Marshal(outcome), wire.Output(finished...))))
}

func (c *channel) item(text []byte) rawjson.Object {
	var parts []rawjson.Value
	if len(text) > 0 {
		parts = append(parts, rawjson.Object{rawjson.Text("type", c.name), rawjson.Field(c.field, rawjson.Quote(text))}.Raw())
	}
	required := rawjson.Text("role", "assistant")
	if c == reasoningText {
		required = rawjson.Field("summary", rawjson.Value("[]"))
	}
	return rawjson.Object{rawjson.Text("type", c.itemType), required, rawjson.Field("content", rawjson.Array(parts...))}
}

// writeText streams text, in a new item if the open one is of another kind.
func (t *Translator) writeText(c *channel, text []byte) {
	if len(text) == 0 {
		return
	}
	if t.open == nil || t.open.channel != c {
		t.closeText()
		item := c.item(nil)
		if c == reasoningText {
			item = append(item, t.vendor.openingSeal())
		}
		t.open = &openText{channel: c, index: t.add(item)}
	}
	t.open.text = append(t.open.text, text...)
	t.emitDelta(c.name, t.open.index, text)
}

func (t *Translator) closeText() {
	if t.open == nil {
		return
	}
	item := t.open.channel.item(t.open.text)
	if t.open.channel == reasoningText {
		item = append(item, t.vendor.seal())
	}
	t.done(t.open.index, item)
	t.open = nil
}

// carryVendorData writes an empty reasoning item to carry the vendor data that
// no earlier reasoning item has sealed.
func (t *Translator) carryVendorData() {
	if t.vendor.unsent(len(t.calls.all) > 0) {
		item := append(reasoningText.item(nil), t.vendor.seal())
		t.done(t.add(item), item)
	}
}
