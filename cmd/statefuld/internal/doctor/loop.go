package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// This file has the tool loop that a set-up must pass to be advised.

const loopPurpose = "a tool loop"

// toolLoop has the model think and call a tool, and sends both back with a result.
func (t *trial) toolLoop(ctx context.Context) Finding {
	fields := weatherTool
	if t.report.verdict(reasoningRow) == Yes && t.firstReasoned == nil { // The model reasons only when asked to.
		fields = fields.With(effort("low"))
	}
	called := t.play(ctx, loopPurpose, request{input: items(weatherQuestion), fields: fields})
	if called.failure != nil {
		return called.failureFinding()
	}
	outcome := yes("the model called a tool, and its result was taken")
	if called.find(wire.FunctionCall) == nil {
		if ignored := t.noCall(called); ignored.Verdict == No && t.countsTokens() {
			return ignored
		}
		called.output = append(called.output, weatherCall(shortCallID))
		outcome = yes("the model called no tool, but a call and its result were taken")
	}
	word := newWord()
	told := t.play(ctx, loopPurpose, request{input: slices.Concat(items(weatherQuestion), called.output, resultsOf(called, secret(word))), fields: fields})
	switch {
	case told.failure != nil:
		return told.failureFinding().about("a tool's result")
	case t.countsTokens() && t.recalled(told, word, called.inputTokens).Verdict == No:
		return no("a tool's result is ignored in silence: %d input tokens, against %d without it", told.inputTokens, called.inputTokens)
	case !t.setup.api.isTranslated() && hasReadableReasoning(called) && t.readsReasoningAsUserText(ctx, called.inputTokens):
		return no("reasoning reaches the model as the user's text: both count the same input tokens")
	}
	return outcome
}

// countsTokens reports whether the endpoint's token counts depend on the input.
func (d *doctor) countsTokens() bool {
	return d.baseline > 0 && slices.ContainsFunc(d.answers, func(a *answer) bool { return a.grewFrom(d.baseline) })
}

func hasReadableReasoning(a *answer) bool {
	reasoning := a.find(wire.Reasoning)
	return !reasoning.Get("content").Blank() || !reasoning.Get("summary").Blank()
}

// readsReasoningAsUserText detects a bridge to Chat Completions that takes any
// item with content and no role for a user's message. It refuses nothing, but
// the prompt that it makes is the very one that it makes of user messages.
//
// The marks around one thought may happen to be as long as those around one
// message, so two thoughts are sent in a row. A last call makes sure that the
// count includes such marks at all.
func (t *trial) readsReasoningAsUserText(ctx context.Context, without int) bool {
	tokens := func(beforeCall ...rawjson.Value) int {
		input := slices.Concat(items(weatherQuestion), beforeCall, items(weatherCall(shortCallID), weatherResult(shortCallID, "Fog.")))
		return t.play(ctx, loopPurpose, request{input: input, fields: weatherTool}).inputTokens
	}
	const first, second = "I will call the tool.", "Then I will answer."
	asReasoning := tokens(thought(padding+first), thought(second))
	return asReasoning >= without+leastGrowth &&
		asReasoning == tokens(userSays(padding+first), userSays(second)) &&
		asReasoning > tokens(userSays(padding+first+second))+1
}

func thought(text string) rawjson.Value {
	return fmt.Appendf(nil, `{"type":"reasoning","summary":[],"content":[{"type":"reasoning_text","text":%s}]}`, rawjson.Quote(text))
}
