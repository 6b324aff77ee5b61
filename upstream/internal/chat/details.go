package chat

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// details are the entries of a message's reasoning_details. An entry's signature
// covers its whole text, so the two must go back in one piece, however they came.
type details []*detail

// A detail is one entry, whose text streams in fragments.
type detail struct {
	fields    rawjson.Object
	textField string // "" for an entry that has no text, such as an encrypted one
	text      []byte
	joiner    rawjson.Joiner
}

const thoughtField = "text"

var textFieldByType = map[string]string{"reasoning.text": thoughtField, "reasoning.summary": "summary"}

func textFieldOf(entry rawjson.Object) string { return textFieldByType[entry.Get("type").Str()] }

// addFragments takes the reasoning_details of one chunk.
func (ds *details) addFragments(fragments rawjson.Value) {
	for value := range rawjson.Value(bytes.Clone(fragments)).Elements() {
		fragment := value.Object()
		if !ds.lastGoesOnWith(fragment) {
			ds.start(fragment)
		}
		ds.last().add(fragment)
	}
}

// rejoin puts together the entries of a step's seals. A seal is closed when the
// answer begins, so the rest of a thought, or its signature, may be in a later one.
func rejoin(entries []rawjson.Value) rawjson.Value {
	if len(entries) == 1 {
		return rawjson.Array(entries...)
	}
	var ds details
	thoughts := map[string]*detail{} // the latest under each index, and under "" the latest of all
	for _, value := range entries {
		entry := value.Object()
		index := string(entry.Get("index"))
		d := thoughts[index]
		switch {
		case d != nil && !d.isSigned() && isBareSignature(entry):
		case ds.lastGoesOnWith(entry) && !ds.last().isSigned():
			d = ds.last()
		default:
			d = ds.start(entry)
		}
		d.add(entry)
		if d.textField == thoughtField {
			thoughts[index], thoughts[""] = d, d
		}
	}
	return ds.list()
}

func isBareSignature(entry rawjson.Object) bool {
	ofThought := textFieldOf(entry) == thoughtField || entry.Get("type").Null()
	return ofThought && entry.Get(thoughtField).Blank() && !entry.Get("signature").Blank()
}

func (ds *details) start(first rawjson.Object) *detail {
	*ds = append(*ds, &detail{fields: first, textField: textFieldOf(first)})
	return ds.last()
}

func (ds *details) last() *detail { return (*ds)[len(*ds)-1] }

// lastGoesOnWith reports whether a fragment has the type and index of the last entry, and that has text.
func (ds *details) lastGoesOnWith(fragment rawjson.Object) bool {
	if len(*ds) == 0 {
		return false
	}
	d := ds.last()
	return d.textField != "" && d.textField == textFieldOf(fragment) && bytes.Equal(d.fields.Get("index"), fragment.Get("index"))
}

// list returns the entries as a JSON array, or nil if there are none.
func (ds *details) list() rawjson.Value {
	if len(*ds) == 0 {
		return nil
	}
	entries := make([]rawjson.Value, len(*ds))
	for i, d := range *ds {
		fields := d.fields
		if d.textField != "" {
			fields = fields.With(rawjson.Field(d.textField, rawjson.Quote(d.text)))
		}
		entries[i] = fields.Raw()
	}
	return rawjson.Array(entries...)
}

func (d *detail) add(fragment rawjson.Object) {
	d.text = append(d.text, d.joiner.Next(fragment.Get(d.textField))...)
	for _, m := range fragment {
		if !m.Value.Blank() {
			d.fields = d.fields.With(m)
		}
	}
}

func (d *detail) isSigned() bool { return !d.fields.Get("signature").Blank() }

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
