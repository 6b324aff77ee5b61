package lower

import (
	"slices"

	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/contract"
)

// What stands between two messages that a server will not take side by side.
var (
	opening      = Message{Author: User, Parts: Parts{{Text: []byte("Begin.")}}}
	goOn         = Message{Author: User, Parts: Parts{{Text: []byte("Continue.")}}}
	acknowledged = Message{Author: Model, Texts: []*Text{{Parts: Parts{{Text: []byte("Done.")}}}}}
)

// alternate makes the user and the model take turns, as the chat templates of
// Mistral's and Gemma's models demand. They count a step with calls and its
// outputs as the start of the model's turn, so that turn must still end in text.
func (e *encoding) alternate(messages []Message, isStart bool) []Message {
	var turns []Message
	for _, m := range messages {
		last := len(turns) - 1
		switch {
		case m.Author == Model && !m.Answers():
			// Reasoning alone is no turn, and some dialects write nothing for it.
			continue
		case last < 0:
			if isStart && m.Author != User && e.rewriter.Use(adapt.AlternateRoles) {
				turns = append(turns, opening)
			}
		case m.Author == User && turns[last].Author == User && e.rewriter.Use(adapt.AlternateRoles):
			turns[last].Parts = append(turns[last].Parts, m.Parts...)
			turns[last].EndsRequest = turns[last].EndsRequest || m.EndsRequest
			continue
		case m.Author == User && turns[last].Author == Tool && e.rewriter.Use(adapt.AlternateRoles):
			turns = append(turns, acknowledged)
		}
		m.Parts = slices.Clip(m.Parts) // They belong to a cached piece, which a merge must not change.
		turns = append(turns, m)
	}
	return turns
}

// isWritten reports whether every dialect writes a message. Some write none for reasoning alone.
func (m Message) isWritten() bool { return m.Author != Model || m.Answers() }

// withOpening puts a user message before a context that starts with the model.
func withOpening(messages []Message) []Message {
	if first := slices.IndexFunc(messages, Message.isWritten); first >= 0 && messages[first].Author == Model {
		return append([]Message{opening}, messages...)
	}
	return messages
}

// withoutPrefill ends a context with a user message, where the API demands it or the
// request has NoPrefill. A client that retries a cut answer may send the model's own text
// last, and many servers either refuse that, or take it as the start of the answer.
// The messages are the context's last, so if there are none, the context is empty.
func (e *encoding) withoutPrefill(messages []Message) []Message {
	demanded, last := e.accepts.Demands.UserAtEnds, len(messages)-1
	switch {
	case demanded && !slices.ContainsFunc(messages, Message.isWritten):
		return []Message{opening}
	case (demanded || e.request.NoPrefill) && last >= 0 && messages[last].Author == Model && messages[last].Answers():
		if e.request.ForProgram {
			e.drop(contract.Prefill)
		}
		return append(messages, goOn)
	}
	return messages
}
