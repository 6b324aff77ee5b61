package lower

import (
	"maps"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
)

func (r *request) writeChat() {
	system, rest := r.systemText()
	r.body.open(r.fields.Without("messages"), "messages")
	if system != nil {
		r.body.entry(`{"role":"system"`)
		r.body.member(`,"content":`, system)
		r.body.text("}")
	}
	r.writeList(rest, func(list *Body) speller { return chatSpeller{list, r} })
}

type chatSpeller struct {
	*Body
	request *request
}

func (w chatSpeller) user(parts []part, hasMedia bool) {
	w.entry(`{"role":"user","content":`)
	if hasMedia {
		w.contentParts(parts, "text")
	} else {
		w.quoted(parts, paragraph) // many servers take only a string
	}
	w.text("}")
}

// step writes one assistant message. Reasoning alone makes none.
func (w chatSpeller) step(pieces []*piece) {
	if !slices.ContainsFunc(pieces, func(p *piece) bool { return p.role == call || p.role == assistant && p.hasText() }) {
		return
	}
	vendor := w.vendorData(pieces)
	w.entry(`{"role":"assistant","content":"`)
	if vendor.Field == seal.ThinkTagsField {
		w.text("<think>")
		w.texts(pieces, reasoning)
		w.text("</think>")
	}
	w.texts(pieces, assistant)
	w.text(`"`)
	if field := vendor.Field; (field == seal.ReasoningContentField || field == seal.ReasoningField) && w.sends(field) {
		w.text(`,"` + field + `":"`)
		w.texts(pieces, reasoning)
		w.text(`"`)
	}
	if w.sends("reasoning_details") {
		w.member(`,"reasoning_details":`, vendor.Details)
	}
	w.member(`,"extra_content":`, vendor.Extra)
	w.calls(pieces, vendor.Calls)
	w.text("}")
}

func (w chatSpeller) sends(field string) bool { return !slices.Contains(w.request.Drop, field) }

// vendorData merges what the step's seals say must go back.
func (w chatSpeller) vendorData(pieces []*piece) (all seal.Data) {
	for _, p := range pieces {
		if p.seal == nil {
			continue
		}
		if all.Field == "" {
			all.Field = p.seal.Field
		}
		all.Extra = p.seal.Extra.Or(all.Extra)
		if p.seal.Details.Kind() == '[' {
			all.Details = rawjson.Array(slices.AppendSeq(slices.Collect(all.Details.Elements()), p.seal.Details.Elements())...)
		}
		if all.Calls == nil && len(p.seal.Calls) > 0 {
			all.Calls = map[string]rawjson.Value{}
		}
		maps.Copy(all.Calls, p.seal.Calls)
	}
	if always := w.request.Profile.ReasoningField; always != "" {
		all.Field = always
	}
	return all
}

// texts adds the text of the pieces in one role as the inside of a JSON string.
// They are joined as they were streamed: with nothing between them.
func (w chatSpeller) texts(pieces []*piece, of role) {
	for _, p := range pieces {
		if p.role == of {
			w.joined(p.parts, "")
		}
	}
}

func (w chatSpeller) calls(pieces []*piece, extra map[string]rawjson.Value) {
	before := `,"tool_calls":[`
	for _, p := range pieces {
		if p.role != call {
			continue
		}
		w.text(before)
		w.member(`{"id":`, p.callID)
		w.member(`,"type":"function","function":{"name":`, w.request.tools.nameOf(p.tool))
		w.member(`,"arguments":`, p.arguments)
		w.text("}")
		w.member(`,"extra_content":`, extra[p.callKey])
		w.text("}")
		before = ","
	}
	if before == "," {
		w.text("]")
	}
}

func (w chatSpeller) output(call *piece, parts []part) {
	w.entry(`{"role":"tool"`)
	w.member(`,"tool_call_id":`, call.callID)
	w.text(`,"content":`)
	w.quoted(parts, `\n`)
	w.text("}")
}
