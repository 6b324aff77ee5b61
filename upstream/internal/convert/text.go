package convert

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A Channel is one kind of text: the type of its item, the name of its parts and
// events, and the field of a part that holds the text.
type Channel struct{ itemType, name, field string }

// The channels.
var (
	OutputText    = &Channel{wire.Message, "output_text", "text"}
	RefusalText   = &Channel{wire.Message, "refusal", "refusal"}
	ReasoningText = &Channel{wire.Reasoning, "reasoning_text", "text"}
)

// Item returns an item with a text of this channel, and any further members.
func (c *Channel) Item(text []byte, members ...rawjson.Member) rawjson.Object {
	var parts []rawjson.Value
	if len(text) > 0 {
		parts = append(parts, rawjson.Object{rawjson.Text("type", c.name), rawjson.Field(c.field, rawjson.Quote(text))}.Raw())
	}
	required := rawjson.Text("role", "assistant")
	if c == ReasoningText {
		required = rawjson.Field("summary", rawjson.Value("[]"))
	}
	return append(rawjson.Object{rawjson.Text("type", c.itemType), required, rawjson.Field("content", rawjson.Array(parts...))}, members...)
}

// openText is the item that text is being streamed into.
type openText struct {
	channel *Channel // nil if there is no such item
	index   int
	soFar   []byte
}

// OpenChannel returns the channel of the item that takes text, or nil if none does.
func (w *Writer) OpenChannel() *Channel { return w.text.channel }

// OpenText announces an item for text. Close the one before it first.
func (w *Writer) OpenText(c *Channel, members ...rawjson.Member) {
	w.text = openText{channel: c, index: w.Add(c.Item(nil, members...))}
}

// WriteText streams text into the open item.
func (w *Writer) WriteText(text []byte) {
	w.text.soFar = append(w.text.soFar, text...)
	w.emitDelta(w.text.channel.name, w.text.index, text)
}

// WriteScoredText is [Writer.WriteText] with the text's logprobs, if it has any.
// The stream repair gathers them for the item.
func (w *Writer) WriteScoredText(text []byte, logprobs wire.Logprobs) {
	if len(logprobs) == 0 {
		w.WriteText(text)
		return
	}
	w.text.soFar = append(w.text.soFar, text...)
	w.emitDelta(w.text.channel.name, w.text.index, text, rawjson.Field("logprobs", rawjson.Array(logprobs...)))
}

// Annotate adds an annotation to the latest output text.
func (w *Writer) Annotate(annotation rawjson.Value) {
	w.emit("response.output_text.annotation.added", rawjson.Field("annotation", annotation))
}

// CloseText finishes the open item, if there is one.
func (w *Writer) CloseText(members ...rawjson.Member) {
	if w.text.channel != nil {
		w.Done(w.text.index, w.text.channel.Item(w.text.soFar, members...))
		w.text = openText{}
	}
}
