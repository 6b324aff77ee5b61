package delta

import (
	"bytes"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Withholding says what of an answer waits until its step is done and the caller has looked at it.
// The items keep their order, so whatever follows a withheld one waits too.
type Withholding int

// Each of these withholds more than the one before.
const (
	WithholdNothing Withholding = iota
	WithholdCalls
	WithholdCallsAndMessages
)

func (s *Step) withholds(out *Output) bool {
	level := s.options.Withhold
	return level >= WithholdCalls && out.isCall() || level == WithholdCallsAndMessages && out.kind == wire.Message
}

// Withheld is the part of an answer that waits for [Step.Release].
type Withheld struct {
	Messages [][]byte        // the text of each
	Calls    []rawjson.Value // as the client would get them, but for their ids

	HasRefusal    bool
	HasHostedCall bool // the upstream has run a tool by itself
}

// Withheld returns what is waiting in a step that is done and has not failed.
func (s *Step) Withheld() (w Withheld) {
	w.HasHostedCall = slices.ContainsFunc(s.outputs, func(out *Output) bool { return hostedProgress[out.kind] != nil })
	for _, out := range s.queue {
		switch {
		case out.isRepeat():
		case out.isCall():
			w.Calls = append(w.Calls, s.raisedCall(out))
		case out.kind == wire.Message:
			w.Messages = append(w.Messages, out.Text())
			w.HasRefusal = w.HasRefusal || slices.ContainsFunc(out.byChannel[refusalText], (*text).hasWords)
		}
	}
	return w
}

func (s *Step) raisedCall(out *Output) rawjson.Value {
	call := out.fields.With(rawjson.Text("type", out.kind))
	if !out.isTool() {
		return call.Raw()
	}
	input := out.Text()
	if out.kind == wire.FunctionCall && isBlank(input) {
		input = []byte("{}")
	}
	whole := call.With(rawjson.Text("name", out.name), rawjson.Field(callChannel(out.kind).field, rawjson.Quote(input))).Raw()
	if s.options.Raise == nil || out.kind != wire.FunctionCall {
		return whole
	}
	return rawjson.Value(s.options.Raise(whole)).Or(whole)
}

// DropCalls takes the withheld calls out of the answer.
func (s *Step) DropCalls() { s.queue = slices.DeleteFunc(s.queue, (*Output).isCall) }

// Reword makes the withheld messages into one, which has this text.
func (s *Step) Reword(words []byte) {
	var last *Output
	for _, out := range s.queue {
		if out.kind == wire.Message && !out.isRepeat() {
			last = out
		}
	}
	s.queue = slices.DeleteFunc(s.queue, func(out *Output) bool { return out.kind == wire.Message && out != last })
	if last == nil || bytes.Equal(last.Text(), words) {
		return
	}
	// The annotations and the logprobs go with the old text, since they point into it.
	last.texts, last.byChannel, last.firstUnsent, last.repeat = nil, nil, 0, repeat{}
	t := last.newText(outputText)
	t.body, t.received = words, len(words)
}

// Release sends what has been withheld from a step that is done and has not failed.
// Without it, the client never sees that part.
func (s *Step) Release() {
	s.options.Withhold = WithholdNothing
	s.flush(func(*Output) bool { return true })
}
