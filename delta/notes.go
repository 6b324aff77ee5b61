package delta

import (
	"bytes"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// notes are the logprobs and annotations that the upstream has streamed for a
// text. It may also claim them whole, in the text's extra, and the fuller list holds.
type notes struct {
	logprobs     wire.Logprobs
	logprobsSent int // how many our own deltas have carried
	annotations  []rawjson.Value
}

// takeLogprobs takes the logprobs of a delta, which adds answer to the text.
func (src *source) takeLogprobs(t *text, list rawjson.Value, answer []byte) {
	if !list.Blank() {
		more := wire.ReadLogprobs(list)
		t.logprobs = append(t.logprobs, more...)
		src.size += more.Size()
	}
	if src.thought != nil && t.received == 0 && t.logprobsSent == 0 && len(answer) > 0 {
		t.logprobs = t.logprobs.From(answer)
	}
}

// claimLogprobs takes the logprobs of a text's done event. They have no bytes, so
// they count only where nothing else has told as much.
func (src *source) claimLogprobs(t *text, list rawjson.Value) {
	if whole := wire.ReadLogprobs(list); len(whole) > len(t.allLogprobs()) {
		src.setExtra(t, rawjson.Object{rawjson.Field("logprobs", rawjson.Array(whole...))})
	}
}

func (t *text) allLogprobs() wire.Logprobs {
	claimed := wire.Logprobs(slices.Collect(t.extra.Get("logprobs").Elements()))
	if t.source.thought != nil {
		claimed = claimed.From(t.value())
	}
	return fuller(claimed, t.logprobs)
}

func (t *text) allAnnotations() []rawjson.Value {
	return fuller(slices.Collect(t.extra.Get("annotations").Elements()), t.annotations)
}

func fuller(claimed, streamed []rawjson.Value) []rawjson.Value {
	if len(streamed) > len(claimed) {
		return streamed
	}
	return claimed
}

// appendUnsentLogprobs appends the list for a delta that takes the text up to an
// offset. A delta that we make up gets those which the upstream only claimed.
func (t *text) appendUnsentLogprobs(dst []byte, upTo int) []byte {
	known := t.logprobs
	if upTo > t.received {
		known = t.allLogprobs()
	}
	if len(known) <= t.logprobsSent {
		return append(dst, "[]"...)
	}
	dst = append(dst, rawjson.Array(known[t.logprobsSent:]...)...)
	t.logprobsSent = len(known)
	return dst
}

// takeAnnotation adds an annotation to the latest part of the message that it is
// about. If that part is closed, only the terminal event and the state can have it.
func (s *Stream) takeAnnotation(e *event) {
	it, annotation := s.latestMessage(), e.raw.Get("annotation")
	if it == nil || len(it.parts) == 0 || annotation.Kind() != '{' || s.sources.examine(it.src, e).conflicts() > 0 {
		return
	}
	p := it.parts[len(it.parts)-1]
	t := p.text
	annotation = bytes.Clone(rawjson.ValidUTF8(annotation.OneLine()))
	if t.part == p {
		s.emitAt("response.output_text.annotation.added", p.at,
			rawjson.Field("annotation_index", rawjson.Int(len(t.annotations))), rawjson.Field("annotation", annotation))
	}
	t.annotations = append(t.annotations, annotation)
	s.size += int64(len(annotation))
}

func (s *Stream) latestMessage() *item {
	if s.open != nil && s.open.src.kind == wire.Message {
		return s.open
	}
	for _, it := range slices.Backward(s.finished) {
		if it.src.kind == wire.Message {
			return it
		}
	}
	return nil
}
