package delta

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// Some APIs have no items for their text. They send pieces of answer, refusal and
// reasoning, and an item ends where a piece of another kind begins.

// prose is the state of a step's running text.
type prose struct {
	message *Output // it takes the answer or the refusal; nil between messages
	thought *Output // it takes the reasoning; nil between thoughts
	seal    Sealer
	mirror  mirror

	citations []rawjson.Value // those that wait for the end of a message
	cited     *text           // the latest text of the answer
}

// A Sealer gives the reasoning in running text its encrypted_content.
type Sealer interface {
	// Opening returns the seal of an item that begins, and Closing that of one that ends.
	Opening() string
	Closing() string
	// Tagged is told that some of the reasoning has come between think tags.
	Tagged()
}

// SealWith must come before [Step.Think]. With it, a thought between tags and one that
// comes through Think share their item, and a thought that comes both ways is shown once.
func (s *Step) SealWith(seal Sealer) { s.prose.seal = seal }

// Say adds to the answer, which may start with a thought between tags. With no text, it
// only adds logprobs to the open message.
func (s *Step) Say(text []byte, logprobs wire.Logprobs) {
	if len(text) > 0 {
		s.message(outputText).write(text, logprobs)
	} else if m := s.prose.message; m != nil && m.texts[0].channel == outputText {
		m.addLogprobs(m.texts[0], logprobs)
	}
}

// Refuse adds to the model's refusal.
func (s *Step) Refuse(text []byte) {
	if len(text) > 0 {
		message := s.message(refusalText)
		s.endThought()
		message.write(text, nil)
	}
}

// Think adds reasoning that comes apart from the answer's text.
func (s *Step) Think(text []byte) {
	if len(text) == 0 {
		return
	}
	if m := s.prose.message; m != nil {
		m.splitter.afterReasoning = true
	}
	fresh := s.prose.mirror.fromField(text)
	if len(fresh) > 0 && s.prose.thought == nil {
		s.endMessage()
	}
	s.think(text, fresh)
}

// think writes what is new in a piece of reasoning. The mirror holds the rest.
func (s *Step) think(received, fresh []byte) {
	s.Hold(len(received) - len(fresh))
	if len(fresh) == 0 {
		return
	}
	if s.prose.thought == nil {
		s.prose.thought = s.OpenReasoning(s.prose.seal.Opening())
	}
	s.prose.thought.Append(fresh)
}

// mergeThought takes a piece of a message that has been split at its tags, before the
// answer is added to the message.
func (out *Output) mergeThought(thought, answer []byte) {
	s := out.step
	if len(thought) > 0 {
		if !out.hasChannels() {
			s.repairs |= repair.ThinkTags
			s.prose.seal.Tagged()
		}
		s.think(thought, s.prose.mirror.fromTags(thought))
		if t := out.texts[0]; len(answer) == 0 {
			s.size -= t.logprobs.Size()
			t.logprobs = nil // They are all the thought's.
		}
	}
	if len(answer) > 0 && s.prose.thought != nil {
		out.followsThought = true
		s.endThought()
	}
}

// message returns the message that takes a kind of text, which may be new.
func (s *Step) message(ch *channel) *Output {
	if m := s.prose.message; m != nil && m.texts[0].channel != ch {
		s.EndText()
		s.prose.message = nil
	}
	if s.prose.message == nil {
		s.prose.message = s.beginWith(ch)
		s.prose.message.noteEarlierReasoning()
	}
	return s.prose.message
}

// Cite adds an annotation to the answer. It waits for the end of a message, because some
// servers send their citations before its first word.
func (s *Step) Cite(annotation rawjson.Value) {
	s.prose.citations = append(s.prose.citations, rawjson.ValidUTF8(annotation))
	s.Hold(len(annotation))
}

// placeCitations gives the waiting citations to the latest text of the answer, if there is one.
func (s *Step) placeCitations() {
	p := &s.prose
	if m := p.message; m != nil && m.texts[0].channel == outputText && m.texts[0].hasWords() {
		p.cited = m.texts[0]
	}
	if p.cited == nil || s.Done() {
		return
	}
	for _, citation := range p.citations {
		s.annotate(p.cited, citation)
	}
	p.citations = nil
}

// EndText closes the running text. Call it before another kind of output is opened.
func (s *Step) EndText() {
	s.EndThought()
	s.endMessage()
}

// EndThought closes running reasoning, and leaves a message open.
func (s *Step) EndThought() {
	if m := s.prose.message; m != nil && !s.Done() {
		m.flushThought()
		if len(m.Text()) > 0 || m.thought != nil {
			m.show()
		}
	}
	s.endThought()
}

func (s *Step) endThought() {
	if thought := s.prose.thought; thought != nil {
		s.prose.thought = nil
		thought.Seal(s.prose.seal.Closing())
		thought.Close()
	}
}

// endMessage closes the running message. Where thoughts are merged, one with no text yet is
// left alone, since its tags may be around the very reasoning that has come between.
func (s *Step) endMessage() {
	if m := s.prose.message; m != nil && (len(m.Text()) > 0 || s.prose.seal == nil) {
		if m.texts[0].channel == outputText && m.texts[0].hasWords() {
			s.placeCitations()
		}
		s.prose.message = nil
		m.Close()
	}
}
