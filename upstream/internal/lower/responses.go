package lower

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// paragraph is a blank line inside a JSON string.
const paragraph = `\n\n`

// systemText returns the instructions and the leading system text as one JSON
// string, or nil; and the rest of the context. Some chat templates take only one.
func (r *request) systemText() (rawjson.Value, []*piece) {
	parts, rest := leadingSystem(r.pieces)
	if text := r.instructions.Escaped(); len(text) > 0 {
		parts = slices.Insert(parts, 0, part{text: text})
	}
	if len(parts) == 0 {
		return nil, rest
	}
	text := rawjson.Value(`"`)
	for i, p := range parts {
		if i > 0 {
			text = append(text, paragraph...)
		}
		text = append(text, p.text...)
	}
	return append(text, '"'), rest
}

func (r *request) writeResponses() {
	system, rest := r.systemText()
	r.body.open(r.fields.With(rawjson.Field("instructions", system)), "input")
	r.writeList(rest, func(list *Body) speller { return responsesSpeller{list, r.tools} })
}

type responsesSpeller struct {
	*Body
	tools *Toolset
}

// contentParts adds a list of content parts, where text has the given type.
func (b *Body) contentParts(parts []part, textType string) {
	b.text("[")
	for i, p := range parts {
		if i > 0 {
			b.text(",")
		}
		if p.media != nil {
			b.raw(p.media)
			continue
		}
		b.text(`{"type":"`)
		b.text(textType)
		b.text(`","text":`)
		b.quoted(parts[i:i+1], "")
		b.text("}")
	}
	b.text("]")
}

func (w responsesSpeller) user(parts []part, _ bool) {
	w.entry(`{"type":"message","role":"user","content":`)
	w.contentParts(parts, "input_text")
	w.text("}")
}

// step writes the calls last, because nothing may come between a call and its output.
func (w responsesSpeller) step(pieces []*piece) {
	for _, p := range pieces {
		switch {
		case p.role == reasoning && p.hasText():
			w.entry(`{"type":"reasoning","summary":[],"content":[{"type":"reasoning_text","text":`)
			w.quoted(p.parts, paragraph)
			w.text("}]")
			w.member(`,"encrypted_content":`, p.encrypted)
			w.endItem(p)
		case p.role == assistant && p.hasText():
			w.entry(`{"type":"message","role":"assistant","status":"completed","content":[{"type":"output_text","annotations":[],"text":`)
			w.quoted(p.parts, "")
			w.text("}]")
			w.endItem(p)
		}
	}
	for _, p := range pieces {
		if p.role == call {
			w.entry(`{"type":"function_call"`)
			w.member(`,"call_id":`, p.callID)
			w.member(`,"name":`, w.tools.nameOf(p.tool))
			w.member(`,"arguments":`, p.arguments)
			w.endItem(p)
		}
	}
}

func (w responsesSpeller) endItem(p *piece) {
	w.member(`,"id":`, p.upstreamID)
	w.text("}")
}

func (w responsesSpeller) output(call *piece, parts []part) {
	w.entry(`{"type":"function_call_output"`)
	w.member(`,"call_id":`, call.callID)
	w.text(`,"output":`)
	w.quoted(parts, `\n`)
	w.text("}")
}
