package delta

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// notes are the logprobs and annotations that the upstream has streamed for a
// text. It may also give them whole, in extra, and the fuller list holds.
type notes struct {
	extra        rawjson.Object
	logprobs     wire.Logprobs
	logprobsSent int // how many our own deltas have carried
	annotations  []rawjson.Value
}

func (out *Output) addLogprobs(t *text, more wire.Logprobs) {
	if len(more) > 0 {
		t.logprobs = append(t.logprobs, more...)
		out.step.size += more.Size()
		out.revision++
	}
}

// dropThoughtsLogprobs is called before answer is added to a text. Only the answer has
// logprobs, and those that have come by its first word may start with a thought's.
func (out *Output) dropThoughtsLogprobs(t *text, answer []byte) {
	if out.followsThought && t.received == 0 && t.logprobsSent == 0 && len(answer) > 0 {
		t.logprobs = t.logprobs.From(answer)
	}
}

func (out *Output) setExtra(t *text, extra rawjson.Object) {
	if len(extra) == 0 {
		return
	}
	out.revision++
	out.step.size -= int64(len(t.extra.Raw()))
	t.extra = t.extra.With(extra...)
	out.step.size += int64(len(t.extra.Raw()))
}

func (t *text) allLogprobs() wire.Logprobs {
	claimed := wire.Logprobs(slices.Collect(t.extra.Get("logprobs").Elements()))
	if t.output.thought != nil {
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

// annotate adds an annotation to a text. If its part is closed, only the terminal
// event and the state can have it.
func (s *Step) annotate(t *text, annotation rawjson.Value) {
	if t.part != nil {
		s.w.emitAt("response.output_text.annotation.added", t.part.at,
			rawjson.Field("annotation_index", rawjson.Int(len(t.annotations))), rawjson.Field("annotation", annotation))
	}
	t.annotations = append(t.annotations, annotation)
	t.output.revision++
	s.size += int64(len(annotation))
}

func (s *Step) latestMessage() *item {
	if s.w.open != nil && s.w.open.output.kind == wire.Message {
		return s.w.open
	}
	for _, it := range slices.Backward(s.items) {
		if it.output.kind == wire.Message {
			return it
		}
	}
	return nil
}
