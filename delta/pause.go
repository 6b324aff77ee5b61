package delta

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/statefuld/statefuld/internal/wire"
)

// Progress is a value that changes whenever a step gets more output.
type Progress struct{ size, held int64 }

// Progress tells output apart from events that are only signs of life.
func (s *Step) Progress() Progress { return Progress{s.size, s.held} }

// IsMidText reports whether the model is in the middle of a text, where it has no reason to pause.
//
// The end of a sentence may be the end of the text, although the upstream has not said so. Servers such as
// Ollama send nothing while the model writes a call, and the next piece of reasoning may be a summary
// that is still being thought. So there it counts only in the answer of a model that has no tools.
func (s *Step) IsMidText() bool {
	var out *Output
	if n := len(s.queue); n > 0 {
		out = s.queue[n-1]
	} else if s.w.open != nil {
		out = s.w.open.output
	}
	if out == nil || out.done || !out.isText() || len(out.texts) == 0 {
		return false
	}
	t := out.texts[len(out.texts)-1]
	if t.closed || t.channel.list == "summary" || !t.hasWords() {
		return false
	}
	return out.kind == wire.Message && !s.options.HasTools || !endsSentence(t.body)
}

func endsSentence(text []byte) bool {
	last, _ := utf8.DecodeLastRune(bytes.TrimSuffix(text, []byte(" ")))
	return strings.ContainsRune("\n.:!?`…。：！？", last)
}
