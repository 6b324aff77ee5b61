package delta

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/thinktag"
	"github.com/statefuld/statefuld/internal/wire"
)

// A server with no reasoning parser leaves the model's thought at the start of
// a message, between tags. The message's source keeps only the answer, and the
// thought gets a source of its own, which goes to the client first.

// thinking is what a message needs to keep its thought apart.
type thinking struct {
	splitter       thinktag.Splitter // for the deltas of its first text
	splitting      bool              // the splitter may be holding something back
	afterReasoning bool              // a reasoning item came before the message's first text
	thought        *source           // nil until there is one
}

// mayStartWithThought reports whether a thought can be in this text.
func (t *text) mayStartWithThought() bool { return t.channel == outputText && t.position == 0 }

// noteEarlierReasoning must be called before an event adds to a source. After a
// reasoning item, a closing tag at the start of a message is only a leftover.
func (s *Stream) noteEarlierReasoning(src *source) {
	if !src.streamed && src.kind == wire.Message && s.sources.family(wire.Reasoning).newest() != nil {
		src.afterReasoning = true
		src.splitter.AfterReasoning()
	}
}

// splitWhole splits a whole text of the message as its deltas were split. A
// thought with no opening tag may have been streamed as the answer before its
// closing tag came, and then it stays there.
func (src *source) splitWhole(whole []byte) (thought, answer []byte) {
	if streamed := bytes.TrimSpace(src.text()); src.thought == nil && len(streamed) > 0 && bytes.HasPrefix(bytes.TrimSpace(whole), streamed) {
		return nil, whole
	}
	return splitThought(whole, src.afterReasoning)
}

func splitThought(whole []byte, afterReasoning bool) (thought, answer []byte) {
	var splitter thinktag.Splitter
	if afterReasoning {
		splitter.AfterReasoning()
	}
	thought, answer = splitter.Split(whole)
	lastThought, lastAnswer := splitter.Flush()
	return append(thought, lastThought...), append(answer[:len(answer):len(answer)], lastAnswer...)
}

// textWithoutThought returns the item's text, less any thought in a message.
func (s *snapshot) textWithoutThought() []byte {
	if s.kind != wire.Message {
		return s.text()
	}
	_, answer := splitThought(s.text(), true)
	return answer
}

// streamThought passes on the thought in a delta of a message, and returns the answer.
func (s *Stream) streamThought(message *source, delta []byte) []byte {
	message.splitting = true
	thought, answer := message.splitter.Split(delta)
	if len(thought) > 0 {
		src := s.thoughtIn(message)
		s.stream(src, src.texts[0], thought)
	}
	if len(answer) > 0 {
		s.finishThought(message)
	}
	return answer
}

// flushThought takes what the splitter has held back in case it was a tag.
func (s *Stream) flushThought(message *source) {
	if !message.splitting {
		return
	}
	message.splitting = false
	thought, answer := message.splitter.Flush()
	if len(thought) > 0 {
		src := s.thoughtIn(message)
		src.receive(src.texts[0], thought)
		s.enqueue(src)
	}
	message.receive(message.texts[0], answer)
}

// dropHalfTag is for deltas that stop inside a tag. If the whole text shows that
// the message has tags, what the splitter holds back is no longer needed.
func (src *source) dropHalfTag(whole []byte) {
	if !src.splitting {
		return
	}
	if _, answer := src.splitWhole(whole); len(answer) < len(whole) {
		src.splitter.Flush()
		src.splitting = false
	}
}

// claimThought takes the thought out of a message's whole first text, and returns the answer.
func (s *Stream) claimThought(message *source, whole []byte) []byte {
	thought, answer := message.splitWhole(whole)
	s.takeThought(message, thought)
	return answer
}

// takeThought takes the whole of a message's thought, if there is one.
func (s *Stream) takeThought(message *source, thought []byte) {
	if len(thought) > 0 {
		src := s.thoughtIn(message)
		src.claim(src.texts[0], thought)
		src.compareWithOriginal()
		s.enqueue(src)
	}
}

func (s *Stream) finishThought(message *source) {
	if src := message.thought; src != nil && !src.done {
		src.done = true
		s.enqueue(src)
	}
}

// thoughtIn returns the source of a message's thought. Some servers also send the
// thought as a reasoning item, so it may be a repeat of the latest one. That item
// may be finished already, so the two cannot be merged as [thinktag.Mirror] merges them.
func (s *Stream) thoughtIn(message *source) *source {
	if message.thought == nil {
		mirrored := repeat{of: s.sources.family(wire.Reasoning).newest()}
		message.thought = s.sources.add(&source{kind: wire.Reasoning, order: message.order, madeByUs: true, thoughtOf: message, repeat: mirrored})
		message.thought.newText(reasoningText)
		s.repairs |= repair.ThinkTags
	}
	message.thought.firstUnsent = 0 // The caller adds to its text, perhaps after another item has closed it.
	return message.thought
}
