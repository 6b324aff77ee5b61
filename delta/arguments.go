package delta

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// mendArguments repairs a function call whose arguments are several JSON objects
// in a row. The call keeps the first that counts, and each further one becomes a
// call to the same function, next in line. Call it only when the arguments are all there.
func (out *Output) mendArguments() {
	if out.kind != wire.FunctionCall || out.cut {
		return
	}
	objects := splitArguments(out.Text())
	if objects == nil {
		return
	}
	out.step.repairs |= repair.JoinedArguments
	out.replace(out.texts[0], objects[0])
	out.argumentsMended = true
	if out.isRepeat() {
		return // The original has been split already.
	}
	var calls []*Output
	for _, object := range objects[1:] {
		call := out.step.add(&Output{kind: out.kind, name: out.name, fields: out.fields, order: out.order, madeByUs: true, done: true, queued: true})
		call.extend(call.newText(arguments), object)
		calls = append(calls, call)
	}
	// An open call is not in the queue, and then these go to its front.
	out.enqueue()
	out.step.queue = slices.Insert(out.step.queue, slices.Index(out.step.queue, out)+1, calls...)
	for _, call := range calls {
		call.enqueue()
	}
}

// splitArguments returns the distinct objects of a text that is two or more JSON
// objects and nothing else, and nil for any other text. An empty object is taken
// for a placeholder, unless they all are empty.
func splitArguments(text []byte) [][]byte {
	if rawjson.Valid(text) {
		return nil
	}
	var objects [][]byte
	seen := map[string]bool{"{}": true}
	decoder := json.NewDecoder(bytes.NewReader(text))
	for !isBlank(text[decoder.InputOffset():]) {
		var object json.RawMessage
		if decoder.Decode(&object) != nil || object[0] != '{' {
			return nil
		}
		if key := string(canonical(object)); !seen[key] {
			seen[key] = true
			objects = append(objects, object)
		}
	}
	if objects == nil && !isBlank(text) {
		return [][]byte{[]byte("{}")}
	}
	return objects
}

// firstArguments returns the arguments that a call with this text will be left with.
func firstArguments(text []byte) []byte {
	if objects := splitArguments(text); objects != nil {
		return objects[0]
	}
	return text
}

// sameArguments reports whether two texts are equal, or spell the same JSON value.
func sameArguments(a, b []byte) bool {
	return bytes.Equal(a, b) || bytes.Equal(canonical(a), canonical(b))
}

// canonical returns one spelling for all the spellings of a JSON value. Any other
// text is returned as it is.
func canonical(text []byte) []byte {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber() // Two large numbers may be the same float.
	var value any
	if !rawjson.Valid(text) || decoder.Decode(&value) != nil {
		return text
	}
	spelled, _ := json.Marshal(value) // What was decoded can be encoded.
	return spelled
}

// noteRestatement is called before a fragment is added to a call's arguments. Some
// servers repeat, in each fragment, all that came before it.
func (out *Output) noteRestatement(fragment []byte) {
	all := out.Text()
	if len(fragment) > 0 && bytes.HasPrefix(fragment, bytes.TrimPrefix(all[out.restatedAt:], []byte("{}"))) {
		out.restatedAt = len(all)
	}
}

// unrepeated returns a call's arguments without such repeats. An honest fragment can
// look like one, so arguments that are whole as they were appended are left alone.
func (out *Output) unrepeated() []byte {
	all := out.Text()
	if restated := all[out.restatedAt:]; out.restatedAt > 0 && !isWholeJSON(all) && isWholeJSON(restated) {
		return restated
	}
	return all
}

// settleArguments gives a call that was written in fragments its final arguments.
func (out *Output) settleArguments() {
	switch whole := out.unrepeated(); {
	case len(whole) < len(out.Text()):
		out.step.repairs |= repair.RepeatedArguments
		out.replace(out.texts[0], whole)
	case isBlank(whole) && out.name != "":
		out.receive(out.texts[0], []byte("{}"))
	}
	out.mendArguments()
}

// isWholeJSON reports whether text is one or more JSON values, with none cut short.
func isWholeJSON(text []byte) bool {
	if rawjson.Valid(text) {
		return true
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	for values := 0; ; values++ {
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return values > 0 && errors.Is(err, io.EOF)
		}
	}
}
