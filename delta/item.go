package delta

import (
	"cmp"

	"github.com/statefuld/statefuld/internal/wire"
)

// An item is one output item as the client sees it.
type item struct {
	src     *source
	id      string
	index   int
	callID  string
	status  string
	further bool // it goes on with a source that already has an item

	parts  []*part
	inList map[string][]*part // the same, by "content" and "summary"
	opaque []wire.Raw         // parts that hold no text, once it is closed
}

// A part is the stretch of a text that one item holds.
type part struct {
	text    *text
	channel *channel // as the client sees it
	at      []byte   // the members that place an event in it
	from    int
	value   []byte // once it is closed
}

// render returns the item as it stands, or as it was before any of its text.
// Fields are read from the source each time, so that late ones reach the
// terminal event and the state.
func (it *item) render(empty bool) wire.Raw {
	src, status := it.src, it.status
	if empty {
		status = wire.InProgress
	}
	o := wire.Object{wire.Text("id", it.id), wire.Text("type", src.kind), wire.Text("status", status)}
	switch {
	case src.kind == wire.Message:
		o = append(o, wire.Text("role", "assistant"), it.renderList("content", empty))
	case src.kind == wire.Reasoning:
		o = append(o, it.renderList("summary", empty), it.renderList("content", empty))
	case src.isTool():
		var input []byte
		if !empty && len(it.parts) > 0 {
			input = it.parts[0].value
		}
		o = append(o, wire.Text("call_id", it.callID), wire.Text("name", it.name()), wire.Field(callChannel(src.kind).field, wire.Quote(input)))
	default:
		return it.renderWhole(o, empty)
	}
	return wire.ValidUTF8(o.With(it.fields(empty)...).Raw())
}

// renderWhole renders an item that we do not know with the fields that it came with.
func (it *item) renderWhole(o wire.Object, empty bool) wire.Raw {
	fields := it.src.fields
	if it.src.standsIn {
		o = append(o, wire.Text("call_id", it.callID))
	} else if fields.Get("status") == nil {
		o = o.Without("status")
	}
	if empty || !it.src.done {
		fields = fields.Without("status")
	}
	return wire.ValidUTF8(o.With(fields...).Raw())
}

func (it *item) name() string {
	if it.src.raised != nil {
		return cmp.Or(it.src.raised.name, it.src.name)
	}
	return it.src.name
}

// fields returns what else the upstream put on the item. A further item gets
// only the phase, because sealed reasoning must go back once.
func (it *item) fields(empty bool) wire.Object {
	var fields wire.Object
	for _, m := range it.src.fields {
		if !m.Value.Blank() && (!it.further || m.Name == "phase") && (!empty || m.Name != "encrypted_content") {
			fields = append(fields, m)
		}
	}
	if it.src.raised != nil {
		fields = fields.With(it.src.raised.fields...)
	}
	return fields
}

func (it *item) renderList(list string, empty bool) wire.Member {
	var parts []wire.Raw
	if !empty {
		for _, p := range it.inList[list] {
			parts = append(parts, p.render())
		}
		parts = append(parts, it.opaque...)
	}
	return wire.Field(list, wire.Array(parts...))
}

func (p *part) render() wire.Raw {
	o := wire.Object{wire.Text("type", p.channel.partType), wire.Field(p.channel.field, wire.Quote(p.value))}
	if p.channel == outputText {
		o = append(o, wire.Field("annotations", p.extra("annotations")), wire.Field("logprobs", p.extra("logprobs")))
	}
	return o.Raw()
}

// extra returns a list that belongs to the whole text; its first part gets it.
func (p *part) extra(name string) wire.Raw {
	if list := p.text.extra.Get(name); list != nil && p.from == 0 && p.value != nil {
		return wire.ValidUTF8(list)
	}
	return wire.Raw("[]")
}
