package chat

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/wire"
)

// vendorData is what the upstream needs back with its message. It travels in
// the seal of a reasoning item.
type vendorData struct {
	field      string // the name that reasoning came by
	emptyField bool   // reasoning_content was there, if only empty
	sealed     bool   // a seal has been given out
	pending    wire.Seal
	details    []detail
}

// A detail is one entry of reasoning_details, whose text streams in fragments.
type detail struct {
	fields    wire.Object
	textField string
	text      []byte
	joiner    wire.Joiner
}

func (v *vendorData) cameBy(field string, empty bool) {
	if empty {
		v.emptyField = v.emptyField || field == wire.ReasoningContentField
	} else if v.field == "" {
		v.field = field
	}
}

// addDetails joins each fragment to the one before it, if they are of one entry:
// a signature holds for the whole text.
func (v *vendorData) addDetails(fragments wire.Raw) {
	for fragment := range wire.Raw(bytes.Clone(fragments)).Elements() {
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
func detailsText(fragments wire.Raw) wire.Raw {
	if fragments == nil {
		return nil
	}
	text := wire.Raw(`"`)
	for fragment := range fragments.Elements() {
		text = append(text, fragment.Get("text").Or(fragment.Get("summary")).Escaped()...)
	}
	return append(text, '"')
}

func (v *vendorData) addCallExtra(callID string, extra wire.Raw) {
	if v.pending.Calls == nil {
		v.pending.Calls = map[string]wire.Raw{}
	}
	v.pending.Calls[callID] = extra
}

// unsent reports whether there is data that no seal has. DeepSeek wants even an
// empty reasoning_content back on a message with calls.
func (v *vendorData) unsent(hasCalls bool) bool {
	return len(v.details) > 0 || len(v.pending.Extra) > 0 || len(v.pending.Calls) > 0 || hasCalls && v.emptyField && !v.sealed
}

// seal returns an encrypted_content with all that no earlier seal has.
func (v *vendorData) seal() wire.Member {
	s := v.pending
	if s.Field = v.field; s.Field == "" && v.emptyField {
		s.Field = wire.ReasoningContentField
	}
	var details []wire.Raw
	for _, d := range v.details {
		if d.textField != "" {
			d.fields = d.fields.With(wire.Field(d.textField, wire.Quote(d.text)))
		}
		details = append(details, d.fields.Raw())
	}
	if details != nil {
		s.Details = wire.Array(details...)
	}
	v.pending, v.details, v.sealed = wire.Seal{}, nil, true
	return wire.Text("encrypted_content", s.String())
}
