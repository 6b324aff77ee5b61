package turn

import (
	"context"
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// A corrector follows another script. When an answer is an [upstream.Misfit], it asks
// once more and gives the reason. The second such answer fails the turn.
type corrector struct {
	script
	asked      *question     // the latest question, or nil if that was an aside
	correction rawjson.Value // nil until an answer has needed one
}

func (c *corrector) next(ctx context.Context, last *reply) (step, error) {
	if last != nil && last.Misfit != nil && c.asked != nil && c.correction == nil {
		c.correction = correctionOf(last.Misfit)
		return step{question: c.corrected()}, nil
	}
	if last == nil { // The script starts again, for the answer after a tool's result.
		c.correction = nil
	}
	next, err := c.script.next(ctx, last)
	c.asked = nil
	if q := next.question; q != nil && !q.isAside {
		if c.asked = q; c.correction != nil {
			next.question = c.corrected()
		}
	}
	return next, err
}

// corrected returns the latest question, with the correction after its context. That is never stored.
func (c *corrector) corrected() *question {
	q, contextFor := *c.asked, c.asked.contextFor
	extend := func(items []wire.Item) []wire.Item { return append(slices.Clip(items), wire.Item{JSON: c.correction}) }
	if n := len(q.context); n > 0 {
		q.lastInput = q.lastInput.Or(q.context[n-1].JSON)
	}
	q.context = extend(q.context)
	if contextFor != nil {
		q.contextFor = func(to upstream.Recipient) []wire.Item { return extend(contextFor(to)) }
	}
	return &q
}

// correctionOf quotes the answer in a user's message. Sent back as the model's own, a call would need
// an output and its signed reasoning. A long answer is cut, since the context may be nearly full.
func correctionOf(m *upstream.Misfit) rawjson.Value {
	text := "Your last answer was rejected. It was not delivered, and none of its tool calls were run. " + m.Reason
	if len(m.Wrote) > 0 {
		text += fmt.Sprintf("\n\nWhat you wrote began:\n%.4000s", m.Wrote)
	}
	return wire.UserMessage(rawjson.Quote(text + "\n\nGive the whole answer again, corrected. Do not mention this message."))
}
