package delta

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// mendArguments repairs a function call whose arguments are several JSON objects
// in a row. The call keeps the first that counts, and each further one becomes a
// call to the same function, next in line. Call it only when the arguments are all there.
func (s *Stream) mendArguments(src *source) {
	if src.kind != wire.FunctionCall || src.cut {
		return
	}
	objects := splitArguments(src.text())
	if objects == nil {
		return
	}
	s.repairs |= repair.JoinedArguments
	src.replace(src.texts[0], objects[0])
	src.argumentsMended = true
	if src.isRepeat() {
		return // The original has been split already.
	}
	var calls []*source
	for _, object := range objects[1:] {
		call := s.sources.add(&source{kind: src.kind, name: src.name, fields: src.fields, order: src.order, madeByUs: true, done: true, queued: true})
		call.claim(call.newText(arguments), object)
		calls = append(calls, call)
	}
	// An open call is not in the queue, and then these go to its front.
	s.enqueue(src)
	s.queue = slices.Insert(s.queue, slices.Index(s.queue, src)+1, calls...)
	for _, call := range calls {
		s.enqueue(call)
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
