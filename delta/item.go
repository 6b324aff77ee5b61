package delta

import (
	"cmp"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// An item is one output item as the client sees it.
type item struct {
	src    *source
	id     string
	index  int
	callID string
	status string

	isContinuation bool // its source already has an earlier item
	copies         reasoningCopies
	origin         string // see [Stream.MarkOrigin]

	renameReference func(fields rawjson.Object) rawjson.Object

	parts  []*part
	inList map[string][]*part // the same, by "content" and "summary"

	opaqueFrom, opaqueTo int // which of the source's opaque parts it holds, once it is closed
}

// A part is the stretch of a text that one item holds.
type part struct {
	text    *text
	channel *channel // as the client sees it
	at      []byte   // the members that place an event in it
	from    int      // its offset in the text
	value   []byte   // once it is closed
	copy    *part    // the part of the summary that repeats it, if any
}

// render returns the item as it stands, or as it was before any of its text.
// Fields are read from the source each time, so that late ones reach the
// terminal event and the state.
func (it *item) render(empty bool) rawjson.Value {
	src, status := it.src, it.status
	if empty {
		status = wire.InProgress
	}
	o := rawjson.Object{rawjson.Text("id", it.id), rawjson.Text("type", src.kind), rawjson.Text("status", status)}
	switch src.kind {
	case wire.Message:
		o = append(o, rawjson.Text("role", "assistant"), it.renderList("content", empty))
	case wire.Reasoning:
		o = append(o, it.renderList("summary", empty), it.renderList("content", empty))
		return rawjson.ValidUTF8(o.With(withOrigin(it.withSeal(it.fields()), it.origin)...).Raw())
	case wire.FunctionCall, wire.CustomCall:
		var input []byte
		if len(it.parts) > 0 {
			input = it.parts[0].value
		}
		o = append(o, rawjson.Text("call_id", it.callID), rawjson.Text("name", it.name()), rawjson.Field(callChannel(src.kind).field, rawjson.Quote(input)))
	default:
		return it.renderWhole(o, empty)
	}
	return rawjson.ValidUTF8(o.With(it.fields()...).Raw())
}

// renderWhole renders an item that we do not know with the fields that it came with.
func (it *item) renderWhole(o rawjson.Object, empty bool) rawjson.Value {
	fields := it.renameReference(it.src.fields)
	if it.src.raisedToOtherType {
		o = append(o, rawjson.Text("call_id", it.callID))
	} else if fields.Get("status") == nil {
		o = o.Without("status")
	}
	if empty && it.src.kind == wire.ShellCall {
		fields = withoutCommands(fields)
	}
	if empty || !it.src.done {
		fields = fields.Without("status")
	}
	return rawjson.ValidUTF8(o.With(fields...).Raw())
}

func (it *item) name() string {
	if it.src.raised != nil {
		return cmp.Or(it.src.raised.name, it.src.name)
	}
	return it.src.name
}

// fields returns what else the upstream put on the item. A continuation gets
// only the phase, because sealed reasoning must go back once.
func (it *item) fields() rawjson.Object {
	var fields rawjson.Object
	for _, m := range it.src.fields {
		if !m.Value.Blank() && (!it.isContinuation || m.Name == "phase") {
			fields = append(fields, m)
		}
	}
	if it.src.raised != nil {
		fields = fields.With(it.src.raised.fields...)
	}
	return fields
}

func (it *item) renderList(list string, empty bool) rawjson.Member {
	var parts []rawjson.Value
	if !empty {
		for _, p := range it.inList[list] {
			parts = append(parts, p.render())
		}
		parts = append(parts, it.src.opaque[it.opaqueFrom:it.opaqueTo]...)
	}
	return rawjson.Field(list, rawjson.Array(parts...))
}

func (p *part) render() rawjson.Value {
	o := rawjson.Object{rawjson.Text("type", p.channel.partType), rawjson.Field(p.channel.field, rawjson.Quote(p.value))}
	if p.channel == outputText {
		o = append(o, rawjson.Field("annotations", p.notes(p.text.allAnnotations())), rawjson.Field("logprobs", p.notes(p.text.allLogprobs())))
	}
	return o.Raw()
}

// notes returns a list of the text's annotations or logprobs. They describe the whole text,
// so only its first part gets them, and only once it is closed.
func (p *part) notes(list []rawjson.Value) rawjson.Value {
	if p.from == 0 && p.value != nil {
		return rawjson.ValidUTF8(rawjson.Array(list...))
	}
	return rawjson.Value("[]")
}
