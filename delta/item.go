package delta

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// An item is one output item as the client sees it.
type item struct {
	output *Output
	id     string
	index  int
	callID string
	status string

	isContinuation bool // its output already has an earlier item
	copies         reasoningCopies
	origin         string // see [StepOptions.Origin]

	parts  []*part
	inList map[string][]*part // the same, by "content" and "summary"

	opaqueFrom, opaqueTo int // which of the output's opaque parts it holds, once it is closed

	own rawjson.Value // what it was made from, if it is our own

	rendered   rawjson.Value
	renderedAt version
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

// A version tells whether a closed item has changed, as it does when a field comes late.
type version struct {
	revision int
	name     string
	done     bool
}

func (it *item) version() version { return version{it.output.revision, it.output.name, it.output.done} }

// json returns a closed item. Its text may be large, so it is rendered again only if it has
// changed, or if it names an approval request, whose id may have become known since.
func (it *item) json() rawjson.Value {
	if it.rendered == nil || it.renderedAt != it.version() || it.output.fields.Get(wire.ApprovalReference) != nil {
		it.rendered, it.renderedAt = slices.Clip(it.appendTo(make([]byte, 0, withEscapes(it.textSize())), false)), it.version()
	}
	return it.rendered
}

func (it *item) textSize() (size int) {
	for _, parts := range it.inList {
		for _, p := range parts {
			size += len(p.value)
		}
	}
	return size
}

// appendTo appends the item as it stands, or as it was before any of its text. The texts
// are quoted straight into dst, so that they are copied once.
func (it *item) appendTo(dst []byte, empty bool) []byte {
	out, status := it.output, it.status
	if empty {
		status = wire.InProgress
	}
	head := rawjson.Object{rawjson.Text("id", it.id), rawjson.Text("type", out.kind), rawjson.Text("status", status)}
	var rest rawjson.Object
	switch out.kind {
	case wire.Message:
		dst = it.appendList(openObject(dst, append(head, rawjson.Text("role", "assistant"))), "content", empty)
		rest = it.fields()
	case wire.Reasoning:
		dst = it.appendList(it.appendList(openObject(dst, head), "summary", empty), "content", empty)
		rest = withOrigin(it.withSeal(it.fields()), it.origin)
	case wire.FunctionCall, wire.CustomCall:
		var input []byte
		if len(it.parts) > 0 {
			input = it.parts[0].value
		}
		field := callChannel(out.kind).field
		dst = appendText(openObject(dst, append(head, rawjson.Text("call_id", it.callID), rawjson.Text("name", it.name()))), field, input)
		rest = it.fields().Without("call_id", "name", field)
	default:
		dst = openObject(dst, it.wholeMembers(head, empty))
	}
	return append(appendMembers(dst, rest), '}')
}

// wholeMembers gives an item that we do not know the fields that it came with.
func (it *item) wholeMembers(o rawjson.Object, empty bool) rawjson.Object {
	fields := it.output.step.w.renameReference(it.output.fields)
	if it.output.raisedToOtherType {
		o = append(o, rawjson.Text("call_id", it.callID))
	} else if fields.Get("status") == nil {
		o = o.Without("status")
	}
	if empty && it.output.kind == wire.ShellCall {
		fields = withoutCommands(fields)
	}
	if empty || !it.output.done {
		fields = fields.Without("status")
	}
	return o.With(fields...)
}

func (it *item) name() string {
	if it.output.raised != nil {
		return cmp.Or(it.output.raised.name, it.output.name)
	}
	return it.output.name
}

// fields returns what else the upstream put on the item. A continuation gets
// only the phase, because sealed reasoning must go back once.
func (it *item) fields() rawjson.Object {
	var fields rawjson.Object
	for _, m := range it.output.fields {
		if !m.Value.Blank() && (!it.isContinuation || m.Name == "phase") {
			fields = append(fields, m)
		}
	}
	if it.output.raised != nil {
		fields = fields.With(it.output.raised.fields...)
	}
	return fields
}

func (it *item) appendList(dst []byte, list string, empty bool) []byte {
	dst = append(append(append(dst, `,"`...), list...), `":[`...)
	if !empty {
		for _, p := range it.inList[list] {
			dst = append(p.appendTo(dst), ',')
		}
		for _, opaque := range it.output.opaque[it.opaqueFrom:it.opaqueTo] {
			dst = append(append(dst, rawjson.ValidUTF8(opaque)...), ',')
		}
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), ']')
}

func (p *part) appendTo(dst []byte) []byte {
	dst = appendText(openObject(dst, rawjson.Object{rawjson.Text("type", p.channel.partType)}), p.channel.field, p.value)
	if p.channel == outputText {
		dst = rawjson.Object{
			rawjson.Field("annotations", p.notes(p.text.allAnnotations())), rawjson.Field("logprobs", p.notes(p.text.allLogprobs())),
		}.AppendMembers(dst)
	}
	return append(dst, '}')
}

// notes returns a list of the text's annotations or logprobs. They describe the whole text,
// so only its first part gets them, and only once it is closed.
func (p *part) notes(list []rawjson.Value) rawjson.Value {
	if p.from == 0 && p.value != nil {
		return rawjson.ValidUTF8(rawjson.Array(list...))
	}
	return rawjson.Value("[]")
}

// openObject appends an object that lacks its closing brace. It must have a member.
func openObject(dst []byte, members rawjson.Object) []byte {
	start := len(dst)
	dst = appendMembers(dst, members)
	dst[start] = '{'
	return dst
}

// appendMembers appends members to an open object, as valid UTF-8.
func appendMembers(dst []byte, members rawjson.Object) []byte {
	start := len(dst)
	dst = members.AppendMembers(dst)
	return append(dst[:start], rawjson.ValidUTF8(dst[start:])...)
}

func appendText(dst []byte, name string, text []byte) []byte {
	return rawjson.AppendQuote(append(append(append(dst, `,"`...), name...), `":`...), text)
}
