package chat

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/convert"
)

// notes are what the upstream has said about its text, and no event has yet.
type notes struct {
	logprobs     wire.Logprobs
	citations    []rawjson.Value
	afterThought bool // the latest text was reasoning, so the logprobs may start with its tokens
}

// readLogprobs holds a chunk's logprobs until there is text to go with them. A
// chunk has none if its token is half a character, or may start a think tag.
func (t *Translator) readLogprobs(logprobs rawjson.Value) {
	if !logprobs.Null() {
		more := wire.ReadLogprobs(logprobs.Get("content"))
		t.notes.logprobs = append(t.notes.logprobs, more...)
		t.out.HeldBytes += more.Size()
	}
}

// takeLogprobs returns the logprobs that are held, and forgets them.
func (t *Translator) takeLogprobs() wire.Logprobs {
	held := t.notes.logprobs
	t.notes.logprobs = nil
	t.out.HeldBytes -= held.Size()
	return held
}

// writeAnswer streams output text with its logprobs.
func (t *Translator) writeAnswer(text []byte) {
	logprobs := t.takeLogprobs()
	if t.notes.afterThought {
		logprobs, t.notes.afterThought = logprobs.From(text), false
	}
	t.out.WriteScoredText(text, logprobs)
}

// flushLogprobs writes the logprobs that came after the last of the open text.
func (t *Translator) flushLogprobs() {
	if len(t.notes.logprobs) > 0 && t.out.OpenChannel() == convert.OutputText {
		t.out.WriteScoredText(nil, t.takeLogprobs())
	}
}

// readCitations holds the URL citations among a message's annotations. Chat nests
// their fields, and the Responses API does not.
func (t *Translator) readCitations(annotations rawjson.Value) {
	for annotation := range annotations.Elements() {
		cited := annotation.Get("url_citation").Or(annotation)
		if cited.Get("url").Kind() != '"' {
			continue
		}
		citation := rawjson.Object{
			rawjson.Text("type", "url_citation"), rawjson.Field("url", cited.Get("url")), rawjson.Text("title", cited.Get("title").Str()),
			rawjson.Field("start_index", rawjson.Int(max(0, cited.Get("start_index").Count()))),
			rawjson.Field("end_index", rawjson.Int(max(0, cited.Get("end_index").Count()))),
		}.Raw()
		t.notes.citations = append(t.notes.citations, citation)
		t.out.HeldBytes += int64(len(citation))
	}
}

// flushCitations writes the citations. They wait for the end of a text, because
// some servers send them before its first word.
func (t *Translator) flushCitations() {
	for _, citation := range t.notes.citations {
		t.out.Annotate(citation)
	}
	t.notes.citations = nil
}
