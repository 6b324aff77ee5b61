package lower

import "slices"

// What the model reads where the context has a gap, or where something had to move.
var (
	aborted    = Parts{{Text: []byte("aborted")}}
	seeBelow   = Parts{{Text: []byte("The output is in the next user message.")}}
	mediaIntro = Part{Text: []byte("This belongs to the output or the message above:")}
	lateIntro  = Part{Text: []byte("More output of an earlier tool call:")}
)

// leadingSystem returns the system text at the start of the context, and where
// the rest begins. Later system text stays in place, because moving it up would
// change the prefix, and lose the upstream's prompt cache.
func leadingSystem(pieces []*piece) (parts Parts, end int) {
	for ; end < len(pieces); end++ {
		p := pieces[end]
		if p.role == system && !p.Parts.HasMedia() {
			parts = append(parts, p.Parts...)
		} else if p.role != nothing {
			break
		}
	}
	return parts, end
}

// turnStart returns the first thing that the model has said since the user last
// spoke, if it has called a tool since then. A message that only follows a tool's
// output travels with that output, and does not end the model's turn.
func turnStart(pieces []*piece) *Text {
	var first *Text
	called, userSpoke := false, false
	for _, p := range slices.Backward(pieces) {
		switch {
		case p.speaksAsUser():
			userSpoke = true
		case p.role == output:
			called, userSpoke = true, false
		case p.byModel() && (userSpoke || !called):
			return first
		case p.byModel():
			first = &p.Text
		}
	}
	return first
}

// pair returns the output of each call, and the call of each output, at the same
// index. A piece that has no partner gets nil. Where an id repeats, an output
// belongs to the latest step that used it, and within that step they go in order.
func pair(pieces []*piece) []*piece {
	partners := make([]*piece, len(pieces))
	unanswered := map[string][]int{}
	stepStart := 0
	for i, p := range pieces {
		waiting := unanswered[p.callID]
		switch {
		case p.role == call:
			if len(waiting) > 0 && waiting[0] < stepStart {
				waiting = nil
			}
			unanswered[p.callID] = append(waiting, i)
		case p.role == output && len(waiting) > 0:
			partners[waiting[0]], partners[i] = p, pieces[waiting[0]]
			unanswered[p.callID] = waiting[1:]
		}
		if p.role == output || p.speaksAsUser() {
			stepStart = i + 1
		}
	}
	return partners
}

// arrange turns pieces into messages, in the order that strict servers need:
// each step is whole, and the outputs of its calls follow it directly.
func (e *encoding) arrange(pieces, partners []*piece) []Message {
	messages := make([]Message, 0, len(pieces))
	for i := 0; i < len(pieces); i++ {
		switch p := pieces[i]; {
		case p.role == output && partners[i] == nil:
			messages = append(messages, Message{Author: User, Parts: append(Parts{lateIntro}, p.Parts...)})
		case p.speaksAsUser():
			messages = append(messages, Message{Author: User, Parts: p.Parts})
		case p.byModel():
			end := stepEnd(pieces, partners, i)
			messages = e.appendStep(messages, pieces[i:end], partners[i:end])
			i = end - 1
		}
	}
	return messages
}

func (p *piece) byModel() bool { return p.role == assistant || p.role == reasoning || p.role == call }

func (p *piece) speaksAsUser() bool { return (p.role == user || p.role == system) && len(p.Parts) > 0 }

// endsStep reports whether p parts the step before it from the next one, because
// a message will be written in its place. stepCalled says that the step has a call.
func (p *piece) endsStep(partner *piece, stepCalled bool) bool {
	return p.speaksAsUser() || p.role == output && (stepCalled || partner == nil)
}

// stepEnd returns where the step that starts at i ends.
func stepEnd(pieces, partners []*piece, i int) int {
	for called := false; i < len(pieces) && !pieces[i].endsStep(partners[i], called); i++ {
		called = called || pieces[i].role == call
	}
	return i
}

// appendStep appends a step and the outputs of its calls. Only a user message
// can hold media, so any that they have follows in one.
func (e *encoding) appendStep(messages []Message, pieces, partners []*piece) []Message {
	at := len(messages)
	messages = append(messages, Message{Author: Model})
	var media Parts
	for i, p := range pieces {
		switch p.role {
		case assistant, reasoning:
			messages[at].Texts = append(messages[at].Texts, &p.Text)
			media = appendMedia(media, p)
		case call:
			id := e.sentCallID(p.callID)
			messages[at].Calls = append(messages[at].Calls, Call{
				ID: id, Name: e.tools.NameOf(p.tool), Arguments: e.offer.sentNames[p.tool].Apply(p.arguments), UpstreamID: p.UpstreamID, ClientID: p.callID,
				TextsBefore: len(messages[at].Texts),
			})
			messages = append(messages, Message{Author: Tool, CallID: id, Parts: textOfOutput(p, partners[i])})
			media = appendMedia(media, partners[i])
		}
	}
	if len(media) > 0 {
		messages = append(messages, Message{Author: User, Parts: append(Parts{mediaIntro}, media...)})
	}
	return messages
}

func appendMedia(media Parts, p *piece) Parts {
	if p == nil {
		return media
	}
	for _, part := range p.Parts {
		if part.isMedia() {
			media = append(media, part)
		}
	}
	return media
}

// textOfOutput returns what the model reads as a call's output. p is nil if the call has none.
func textOfOutput(call, p *piece) Parts {
	switch {
	case call.fault != nil:
		return call.fault
	case p == nil:
		return aborted
	case p.Parts.HasMedia() && !p.Parts.HasText():
		return seeBelow
	}
	return p.Parts
}

// hasAborted reports whether [textOfOutput] makes up the output of any call.
func hasAborted(pieces, partners []*piece) bool {
	for i, p := range pieces {
		if p.role == call && p.fault == nil && partners[i] == nil {
			return true
		}
	}
	return false
}
