package delta

import (
	"bytes"

	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// A server with no reasoning parser leaves the model's thought at the start of
// a message, between tags. The message's output keeps only the answer, and the
// thought gets an output of its own, which goes to the client first.

// thinking is what a message needs to keep its thought apart.
type thinking struct {
	splitter       tagSplitter // for the deltas of its first text
	splitting      bool        // the splitter may be holding something back
	afterReasoning bool        // a reasoning item came before the message's first text
	followsThought bool        // the tokens just before its first word were a thought's
	thought        *Output     // nil until there is one
}

// mayStartWithThought reports whether a thought can be in this text.
func (t *text) mayStartWithThought() bool { return t.channel == outputText && t.position == 0 }

// noteEarlierReasoning must be called before anything is added to an output. After
// reasoning, a closing tag at the start of a message is only a leftover.
func (out *Output) noteEarlierReasoning() {
	if !out.streamed && out.kind == wire.Message && out.step.reasoning != nil {
		out.afterReasoning, out.splitter.afterReasoning = true, true
	}
}

// streamThought passes on the thought in a delta of a message, and returns the answer.
func (out *Output) streamThought(delta []byte) []byte {
	out.splitting = true
	thought, answer := out.splitter.split(delta)
	out.step.repairs |= out.splitter.repairs
	if out.step.prose.seal != nil {
		out.followsThought = out.followsThought || len(answer) < len(delta) // A thought may be nothing but its tags.
		out.mergeThought(thought, answer)
		return answer
	}
	if len(thought) > 0 {
		own := out.ownThought()
		own.stream(own.texts[0], thought)
	}
	if len(answer) > 0 {
		out.finishThought()
	}
	return answer
}

// flushThought takes what the splitter has held back in case it was a tag.
func (out *Output) flushThought() {
	if !out.splitting {
		return
	}
	out.splitting = false
	thought, answer := out.splitter.flush()
	out.step.repairs |= out.splitter.repairs
	if out.step.prose.seal != nil {
		out.mergeThought(thought, answer)
	} else if len(thought) > 0 {
		own := out.ownThought()
		own.receive(own.texts[0], thought)
		own.enqueue()
	}
	out.receive(out.texts[0], answer)
}

func (out *Output) finishThought() {
	if own := out.thought; own != nil && !own.done {
		own.done = true
		own.enqueue()
	}
}

// hasChannels reports whether the message is in Harmony's channels, and so has no think tags.
func (out *Output) hasChannels() bool { return out.splitter.repairs&repair.HarmonyChannels != 0 }

// ownThought returns the output that holds a message's thought. Some servers also send
// the thought as a reasoning item, so it may be a repeat of the latest one.
func (out *Output) ownThought() *Output {
	if s := out.step; out.thought == nil {
		out.thought = s.add(&Output{kind: wire.Reasoning, order: out.order, madeByUs: true, thoughtOf: out, repeat: repeat{of: s.reasoning}})
		out.thought.newText(reasoningText)
		out.followsThought = true
		if !out.hasChannels() {
			s.repairs |= repair.ThinkTags
		}
	}
	out.thought.firstUnsent = 0 // The caller adds to its text, perhaps after another item has closed it.
	return out.thought
}

// splitWhole splits a whole text of the message as its deltas were split. A
// thought with no opening tag may have been streamed as the answer before its
// closing tag came, and then it stays there.
func (out *Output) splitWhole(whole []byte) (thought, answer []byte) {
	if streamed := bytes.TrimSpace(out.Text()); out.thought == nil && len(streamed) > 0 && bytes.HasPrefix(bytes.TrimSpace(whole), streamed) {
		return nil, whole
	}
	thought, answer, repairs := splitThought(whole, out.afterReasoning)
	out.splitter.repairs |= repairs
	return thought, answer
}

func splitThought(whole []byte, afterReasoning bool) (thought, answer []byte, _ repair.Set) {
	splitter := tagSplitter{afterReasoning: afterReasoning}
	thought, answer = splitter.split(whole)
	lastThought, lastAnswer := splitter.flush()
	return append(thought, lastThought...), append(answer[:len(answer):len(answer)], lastAnswer...), splitter.repairs
}
