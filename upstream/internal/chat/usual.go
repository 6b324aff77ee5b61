package chat

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
)

// A usualChunk is the form of the last chunk, if that brought a piece of text and nothing
// else. Most servers send the next in the very same form, which then need not be parsed.
type usualChunk struct {
	envelope  rawjson.Envelope
	isThought bool
	misses    int // chunks in a row that did not fit
}

// maxMisses stops the learning for a server whose chunks all differ, such as by padding or a running count.
const maxMisses = 8

// readUsual reads a chunk if it has the usual form, and reports whether it had.
func (t *translator) readUsual(chunk rawjson.Value) bool {
	text := t.usual.envelope.Open(chunk)
	switch {
	case text.Blank():
		t.usual.envelope.Forget()
		t.usual.misses++
		return false
	case t.usual.isThought:
		t.step.Think(t.thoughts.Next(text))
	default:
		t.readText(text)
	}
	t.usual.misses = 0
	return true
}

// learnUsual takes the form of a chunk that has just been read in full.
func (t *translator) learnUsual(chunk rawjson.Value) {
	// Held logprobs and a finish reason both make a later chunk do more than add its text.
	if t.usual.misses > maxMisses || t.finished || len(t.logprobs) > 0 {
		return
	}
	choice := chunk.Get("choices").First()
	if !hasOnly(chunk, "choices", "id", "object", "created", "model", "system_fingerprint", "service_tier", "provider") || !hasOnly(choice, "delta", "index") {
		return
	}
	piece := choice.Get("delta")
	for _, field := range []string{"content", seal.ReasoningContentField, seal.ReasoningField} {
		if text := piece.Get(field); !text.Blank() && hasOnly(piece, field, "role") {
			t.usual.envelope.Learn(chunk, text)
			t.usual.isThought = field != "content"
		}
	}
}

// hasOnly reports whether an object has each of some members at most once, and nothing in any other.
func hasOnly(object rawjson.Value, names ...string) bool {
	var seen uint
	for name, value := range object.Members() {
		i := slices.Index(names, string(name))
		if i < 0 && !value.Null() || i >= 0 && seen&(1<<i) != 0 {
			return false
		}
		if i >= 0 {
			seen |= 1 << i
		}
	}
	return true
}
