package delta

import (
	"fmt"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// A server whose parser misses a call leaves it in the answer, as the model's own markup. Only
// the end of the answer tells such a call from a mention of one. So the markup stays in its text,
// where the upstream's later events expect it, and is kept from the client until that is known.

// sendable returns how much of the text the client may have by now.
func (t *text) sendable() int {
	if t.markup == nil {
		return len(t.body)
	}
	from := t.markup.scan(t.body)
	if from < len(t.body) && (from < t.sent || !t.mayEndInCalls()) {
		t.markup = nil
		return len(t.body)
	}
	return from
}

// mayEndInCalls reports whether the markup at the end of the text can still become calls.
func (t *text) mayEndInCalls() bool {
	out := t.output
	if out.step.ending || t.final != nil || out.step.options.Tools.IsEmpty() || t.isFollowed() {
		return false
	}
	if (t.closed || out.done) && t.wholeAt != len(t.body) {
		if calls, _ := t.markup.ending(t.body); calls == nil {
			return false
		}
		t.wholeAt = len(t.body)
	}
	return true
}

// isFollowed reports whether the answer goes on after the text.
func (t *text) isFollowed() bool {
	for _, out := range slices.Backward(t.output.step.outputs) {
		if out == t.output {
			break
		}
		if out.kind == wire.Message && !out.mayBeRepeat() && slices.ContainsFunc(out.texts, (*text).hasWords) {
			return true
		}
	}
	return slices.ContainsFunc(t.output.texts[t.position+1:], func(later *text) bool { return len(later.body) > 0 })
}

func (t *text) holdsMarkup() bool { return t.sendable() < len(t.body) }

// showsWords reports whether the text has words that the client may have by now.
func (t *text) showsWords() bool { return t.hasWords() && t.blank < t.sendable() }

// holdsMarkup reports whether it is a message whose end is kept from the client.
func (out *Output) holdsMarkup() bool {
	return slices.ContainsFunc(out.texts[out.firstUnsent:], (*text).holdsMarkup)
}

// holdsOnlyMarkup reports whether it has nothing else to open an item with.
func (out *Output) holdsOnlyMarkup() bool {
	return out.holdsMarkup() && (out.isEmpty() || !slices.ContainsFunc(out.texts, func(t *text) bool { return t.sent < t.sendable() }))
}

// takeWrittenCalls turns the markup that a complete answer ends in into calls.
func (s *Step) takeWrittenCalls() {
	if s.options.Tools == nil {
		return
	}
	answer, replayed := s.answerTexts()
	if len(answer) == 0 || !answer[len(answer)-1].holdsMarkup() {
		return
	}
	last := answer[len(answer)-1]
	written, from := last.markup.ending(last.body)
	var before quoting // A fence may have been opened in an earlier message.
	for _, t := range answer[:len(answer)-1] {
		before.read(t.value())
	}
	before.read(last.body[:from])
	if written == nil || before.isQuoted() {
		return
	}
	calls, ok := s.newCalls(written)
	if !ok {
		return
	}
	for _, t := range append(replayed, last) {
		t.dropMarkup()
	}
	for _, call := range calls {
		s.addWrittenCall(call)
	}
	s.repairs |= repair.CallAsText
}

// answerTexts returns the texts of the step's messages that have words, and apart from them those that were only sent again.
func (s *Step) answerTexts() (answer, replayed []*text) {
	for _, out := range s.outputs {
		out.flushThought()
		for _, t := range out.texts {
			switch {
			case out.kind != wire.Message || !t.hasWords():
			case out.isRepeat():
				replayed = append(replayed, t)
			default:
				answer = append(answer, t)
			}
		}
	}
	return answer, replayed
}

// newCalls returns the written calls that have not also come properly. It reports false if the markup
// must stay text: if it names a tool that is not on offer, or may be a proper call in other words.
func (s *Step) newCalls(written []writtenCall) (calls []*snapshot, ok bool) {
	proper := slices.DeleteFunc(slices.Clone(s.outputs), func(out *Output) bool { return !out.isCall() || out.isEmpty() || out.isRepeat() })
	unmatched := slices.Clone(proper)
	for _, w := range written {
		call := readSnapshot(s.options.Tools.Call(w.name, w.arguments, w.untyped))
		if call == nil {
			return nil, false
		}
		isSame := func(out *Output) bool { return s.callsSameTool(out, call) && sameArguments(out.Text(), call.text()) }
		if unmatched = slices.DeleteFunc(unmatched, isSame); !slices.ContainsFunc(proper, isSame) {
			calls = append(calls, call)
		}
	}
	for _, out := range unmatched {
		if slices.ContainsFunc(calls, func(call *snapshot) bool { return s.callsSameTool(out, call) }) {
			return nil, false
		}
	}
	return calls, true
}

// callsSameTool allows for the several names and forms by which a model can call one tool.
func (s *Step) callsSameTool(out *Output, call *snapshot) bool {
	if out.name == call.name {
		return out.name != "" || out.kind == call.kind
	}
	regular := readSnapshot(s.options.Tools.Call(out.name, rawjson.Value("{}"), false))
	return regular != nil && regular.name == call.name
}

func (t *text) dropMarkup() {
	if !t.holdsMarkup() {
		return
	}
	_, from := t.markup.ending(t.body)
	t.body, t.received, t.markup = t.body[:from], min(t.received, from), nil
	if out := t.output; out.shown && !out.hasUnsent() { // It needs no further item.
		out.step.queue = slices.DeleteFunc(out.step.queue, func(queued *Output) bool { return queued == out })
	}
}

func (s *Step) addWrittenCall(call *snapshot) {
	out := s.add(&Output{kind: call.kind, name: call.name, fields: call.fields, order: len(s.outputs), madeByUs: true, done: true})
	out.callID = deriveCallID(fmt.Sprint(s.w.opts.ItemID(wire.FunctionCall, s.firstIndex), " written ", out.order))
	out.raisedToOtherType = !out.isTool()
	for _, c := range call.claims {
		out.receive(out.newText(c.channel), c.text)
	}
	s.outcome.EndTurn = nil // The upstream did not know of the call.
}

// withoutMarker returns a tool's name without the Harmony tokens that a server has left after it.
func withoutMarker(name string) (string, repair.Set) {
	if at := strings.Index(name, "<|"); at > 0 {
		return strings.TrimSpace(name[:at]), repair.MarkedName
	}
	return name, 0
}
