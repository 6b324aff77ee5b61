package delta

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// OpenCall begins a function call. Several may be open at once, and the client gets one
// after another. If the id is empty or taken, the client gets another.
func (s *Step) OpenCall(callID, name string) *Output {
	out := s.beginWith(arguments)
	name, repairs := withoutMarker(name)
	s.Note(repairs)
	out.callID, out.name = callID, name
	s.size += int64(len(callID) + len(name))
	out.show()
	return out
}

// OpenReasoning begins a reasoning item, whose encrypted_content is seal until [Output.Seal] replaces it.
func (s *Step) OpenReasoning(seal string) *Output { return s.openSealed(reasoningText, seal) }

// OpenThinking is like [Step.OpenReasoning], for a text that the upstream has written for people to read.
func (s *Step) OpenThinking(seal string) *Output {
	if s.w.opts.ThinkingAsSummary {
		return s.openSealed(summaryText, seal)
	}
	return s.OpenReasoning(seal)
}

func (s *Step) openSealed(ch *channel, seal string) *Output {
	out := s.beginWith(ch)
	out.Seal(seal)
	out.show()
	return out
}

// beginWith starts an output that has one text.
func (s *Step) beginWith(ch *channel) *Output {
	out := s.begin(ch.kind)
	out.announced = true
	out.newText(ch)
	return out
}

// show sends what can be sent, now that the output has changed.
func (out *Output) show() {
	if s := out.step; !s.Done() {
		out.enqueue()
		s.advance(nil)
		s.checkSize()
	}
}

// Seal sets the encrypted_content of reasoning that is not closed.
func (out *Output) Seal(seal string) {
	out.takeFields("", rawjson.Object{rawjson.Text(encryptedContent, seal)})
}

// Append adds whole characters to the output's text or arguments. It keeps none of their memory.
func (out *Output) Append(text []byte) {
	if len(text) == 0 {
		return
	}
	if out.isTool() && !out.done {
		out.noteRestatement(text)
	}
	out.write(text, nil)
}

func (out *Output) write(text []byte, logprobs wire.Logprobs) {
	if out.done || out.step.Done() {
		return
	}
	out.streamed, out.firstUnsent = true, 0
	out.append(out.texts[0], text, logprobs)
	out.step.checkSize()
}

// Close says that the output is whole. A client runs a call as soon as it is closed, so
// leave a call that may have been cut to [Step.Finish].
func (out *Output) Close() {
	if out.done || out.step.Done() {
		return
	}
	out.flushThought()
	out.finishThought()
	out.done, out.firstUnsent = true, 0
	if out.isTool() {
		out.awaitingArguments = out.name == "" // It cannot be run, so the step's end decides about it.
		out.settleArguments()
	}
	out.show()
}

// Abandon says that a call must not be run, however whole it looks.
func (out *Output) Abandon() { out.done, out.cut = true, true }
