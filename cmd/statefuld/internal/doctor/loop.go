package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// This file has the tool loop that a set-up must pass to be advised.

const (
	loopPurpose = "a tool loop"
	// loopSteps is the answers in the loop. The last is given after two steps, each with its reasoning and its result.
	loopSteps = len(loopResults) + 1
)

var (
	loopQuestion = userSays("Call get_weather for San Francisco. If a result names another place, call it for that place too. Then reply with OK alone.")
	loopResults  = [...]string{"Fog. The next place is Paris. ", "Rain. That was the last place. "}
)

// A loop is how a model's way through the steps went.
type loop struct {
	Finding
	first *answer
	calls int // the steps in which the model itself called the tool
	// reasoningRead says whether the earlier steps' reasoning counted as input. It is not tried on the Responses API.
	reasoningRead Verdict
}

// toolLoop reports whether a model can think and call tools for several steps under the set-up.
func (t *trial) toolLoop(ctx context.Context) Finding {
	l := t.playLoop(ctx)
	switch {
	case t.setup.api == messagesAPI && l.reasoningRead == No && t.loopOverChat(ctx).reasoningRead == Yes:
		return no("reasoning that is sent back counts no input tokens, but does over %s", chatAPI.title)
	case l.Verdict != Yes || t.setup.api.isTranslated() || !hasReadableReasoning(l.first):
	case t.readsReasoningAsUserText(ctx, l.first.inputTokens):
		return no("reasoning reaches the model as the user's text: both count the same input tokens")
	case l.calls > 0 && l.calls < len(loopResults) && t.loopOverChat(ctx).calls == len(loopResults):
		return no("the model stops after its first call, but goes on over %s", chatAPI.title)
	}
	return l.Finding
}

// playLoop sends each step back with its result. Where the model calls no tool, it supplies the call.
func (t *trial) playLoop(ctx context.Context) loop {
	r := request{input: items(loopQuestion), fields: weatherTool}
	if t.report.verdict(reasoningRow) == Yes && t.firstReasoned == nil { // The model reasons only when asked to.
		r.fields = r.fields.With(effort("low"))
	}
	last := t.play(ctx, loopPurpose, r)
	if last.failure != nil {
		return loop{Finding: last.failureFinding()}
	}
	if ignored := t.noCall(last); last.find(wire.FunctionCall) == nil && ignored.Verdict == No && t.countsTokens() {
		return loop{Finding: ignored}
	}
	l := loop{first: last}
	for step, result := range loopResults {
		if last.find(wire.FunctionCall) != nil {
			l.calls++
		} else {
			last.output = append(last.output, weatherCall(fmt.Sprintf("doctor%03d", step+1)))
		}
		word := newWord()
		r.input = slices.Concat(r.input, last.output, resultsOf(last, result+secret(word)))
		told := t.play(ctx, loopPurpose, r)
		switch {
		case told.failure != nil:
			return loop{Finding: told.failureFinding().about(fmt.Sprint("a tool's result in step ", step+1))}
		case t.countsTokens() && t.recalled(told, word, last.inputTokens).Verdict == No:
			return loop{Finding: no("a tool's result is ignored in silence: %d input tokens, against %d without it", told.inputTokens, last.inputTokens)}
		}
		last = told
	}
	if t.setup.api.isTranslated() && hasReadableReasoning(l.first) && t.countsTokens() {
		l.reasoningRead = t.readsReasoning(ctx, r, last.inputTokens)
	}
	l.Finding = yes("%d calls and their results were taken; the model itself made %d", len(loopResults), l.calls)
	return l
}

// readsReasoning sends a request again without its reasoning, and compares the count with the one that it had.
func (t *trial) readsReasoning(ctx context.Context, r request, tokens int) Verdict {
	r.input = slices.DeleteFunc(slices.Clone(r.input), isA(wire.Reasoning))
	probe := t.call(ctx, func(ctx context.Context) *answer {
		call := upstreamRequest(t.fields, r)
		call.AsWritten = true // A refusal here must not teach the set-up an adaptation.
		return askThrough(ctx, t.client, call)
	})
	switch without := probe.inputTokens; {
	case without == 0:
		return Inconclusive
	case without < tokens:
		return Yes
	}
	return No
}

// loopOverChat plays the loop over Chat Completions, once. A model may be too weak for the loop, and its
// template may drop reasoning. If the same model does better there, the fault is in the other route.
func (d *doctor) loopOverChat(ctx context.Context) loop {
	if d.chatLoop == nil {
		t, err := d.newTrial(setup{name: chatAPI.name, api: chatAPI})
		if err != nil {
			return loop{}
		}
		defer t.close()
		d.chatLoop = new(t.playLoop(ctx))
	}
	return *d.chatLoop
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
		input := slices.Concat(items(loopQuestion), beforeCall, items(weatherCall(shortCallID), weatherResult(shortCallID, "Fog.")))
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
