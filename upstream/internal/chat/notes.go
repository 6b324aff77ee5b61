package chat

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// readLogprobs holds a chunk's logprobs until there is text to go with them. A
// chunk has none if its token is half a character.
func (t *translator) readLogprobs(logprobs rawjson.Value) {
	if !logprobs.Null() {
		more := wire.ReadLogprobs(logprobs.Get("content"))
		t.logprobs = append(t.logprobs, more...)
		t.step.Hold(int(more.Size()))
	}
}

// takeLogprobs returns the logprobs that are held, and forgets them.
func (t *translator) takeLogprobs() wire.Logprobs {
	held := t.logprobs
	if len(held) > 0 {
		t.logprobs = nil
		t.step.Hold(-int(held.Size()))
	}
	return held
}

// readCitations takes the URL citations among a message's annotations. Chat nests
// their fields, and the Responses API does not.
func (t *translator) readCitations(annotations rawjson.Value) {
	for annotation := range annotations.Elements() {
		cited := annotation.Get("url_citation").Or(annotation)
		if cited.Get("url").Kind() != '"' {
			continue
		}
		t.step.Cite(rawjson.Object{
			rawjson.Text("type", "url_citation"), rawjson.Field("url", cited.Get("url")), rawjson.Text("title", cited.Get("title").Str()),
			rawjson.Field("start_index", rawjson.Int(max(0, cited.Get("start_index").Count()))),
			rawjson.Field("end_index", rawjson.Int(max(0, cited.Get("end_index").Count()))),
		}.Raw())
	}
}
