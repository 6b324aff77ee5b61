package chat

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
)

// vendorData is what the upstream needs back with its message. It travels in
// the seal of a reasoning item.
type vendorData struct {
	reasoningField string    // the field that the reasoning came in
	emptyField     bool      // reasoning_content was present, but empty
	sealed         bool      // a seal has been given out
	pending        seal.Data // what no seal holds yet, apart from the details
	details        []detail
}

// A detail is one entry of reasoning_details, whose text streams in fragments.
type detail struct {
	fields    rawjson.Object
	textField string
	text      []byte
	joiner    rawjson.Joiner
}

// noteReasoningField remembers the first field that held reasoning, because the
// upstream wants its reasoning back under the same name.
func (v *vendorData) noteReasoningField(field string, empty bool) {
	if empty {
		v.emptyField = v.emptyField || field == seal.ReasoningContentField
	} else if v.reasoningField == "" {
		v.reasoningField = field
	}
}

// addDetails joins the fragments of each entry of reasoning_details. An entry's
// signature covers its whole text, so it must go back in one piece.
func (v *vendorData) addDetails(fragments rawjson.Value) {
	for fragment := range rawjson.Value(bytes.Clone(fragments)).Elements() {
		o := fragment.Object()
		textField := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[o.Get("type").Str()]
		if n := len(v.details); n == 0 || textField == "" || v.details[n-1].textField != textField ||
			!bytes.Equal(v.details[n-1].fields.Get("index"), o.Get("index")) {
			v.details = append(v.details, detail{fields: o, textField: textField})
		}
		d := &v.details[len(v.details)-1]
		d.text = append(d.text, d.joiner.Next(o.Get(textField))...)
		for _, m := range o {
			if !m.Value.Blank() {
				d.fields = d.fields.With(m)
			}
		}
	}
}

// detailsText returns the text in fragments of reasoning_details, as one JSON string.
func detailsText(fragments rawjson.Value) rawjson.Value {
	if fragments == nil {
		return nil
	}
	text := rawjson.Value(`"`)
	for fragment := range fragments.Elements() {
		text = append(text, fragment.Get("text").Or(fragment.Get("summary")).Escaped()...)
	}
	return append(text, '"')
}

func (v *vendorData) addCallExtra(callID string, extra rawjson.Value) {
	if v.pending.Calls == nil {
		v.pending.Calls = map[string]rawjson.Value{}
	}
	v.pending.Calls[callID] = extra
}

// unsent reports whether there is data that is in no seal yet.
// DeepSeek wants even an
// empty reasoning_content back on a message with calls.
func (v *vendorData) unsent(hasCalls bool) bool {
	return len(v.details) > 0 || len(v.pending.Extra) > 0 || len(v.pending.Calls) > 0 || hasCalls && v.emptyField && !v.sealed
}

// seal returns an encrypted_content with all that no earlier seal has.
func (v *vendorData) seal() rawjson.Member {
	s := v.pending
	s.Field = v.reasoningField
	if s.Field == "" && v.emptyField {
		s.Field = seal.ReasoningContentField
	}
	var details []rawjson.Value
	for _, d := range v.details {
		if d.textField != "" {
			d.fields = d.fields.With(rawjson.Field(d.textField, rawjson.Quote(d.text)))
		}
		details = append(details, d.fields.Raw())
	}
	if details != nil {
		s.Details = rawjson.Array(details...)
	}
	v.pending, v.details, v.sealed = seal.Data{}, nil, true
	return rawjson.Text("encrypted_content", s.String())
}
