package adapt

import (
	"math"
	"slices"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/wire"
)

// everywhere is the Before of a step that leaves out all reasoning, now and later.
const everywhere = math.MaxInt

const (
	// unreadableWords are those of an upstream that takes reasoning back, but cannot
	// read some of this thread's: another provider or another account made it.
	unreadableWords = `signature|(en|de)crypt\w*|could not be verified|\brs_\w*|item with id.{0,80}not found`

	// boundWords are those of an upstream that has tied its reasoning to all that came
	// before it, or that does not know the setting which lifts that tie.
	boundWords = `bound to|different conversation|block_binding|prefix_mismatch|thinking-binding`
)

var unreadableReasoning, boundReasoning = anyOf(unreadableWords), anyOf(boundWords)

var othersReasoning = anyOf(unreadableWords, `(thinking|reasoning) (block|item)|redacted_thinking`)

// MayBeUnreadableReasoning reports whether a refusal may be of reasoning that another account made.
func MayBeUnreadableReasoning(f *failure.Upstream) bool {
	return f.Kind != failure.Overflow && (f.AboutRequest() || f.MayBeAboutForm()) && othersReasoning.MatchString(f.Code+" "+f.Message)
}

// proposeReasoning leaves out as little as it can. Reasoning that cannot be read
// is in the past, so what the upstream makes from now on can still go back to it.
func proposeReasoning(s Situation, current Set, words string) []Set {
	first := Step{Rule: OwnReasoningOnly}
	isBound := boundReasoning.MatchString(words)
	if (isBound || unreadableReasoning.MatchString(words)) && current.reasoningCutoff() == 0 {
		first.Before = len(s.Context)
	}
	ways := []Set{{first}, {{Rule: OwnReasoningOnly, Before: everywhere}}}
	if isBound {
		return append([]Set{{{Rule: OwnReasoningOnly, ByUpstream: true}}}, ways...)
	}
	return ways
}

// UpstreamDropsReasoning reports whether the upstream is to skip reasoning that is
// bound to a different conversation. A later step of the same rule means that this
// did not help, and takes its place.
func (s Set) UpstreamDropsReasoning() (drops bool) {
	for _, step := range s {
		if step.Rule == OwnReasoningOnly {
			drops = step.ByUpstream
		}
	}
	return drops
}

// leavesOutItems reports whether own_reasoning_only applies to the context's items.
func (s Set) leavesOutItems() bool {
	return slices.ContainsFunc(s, func(step Step) bool { return step.Rule == OwnReasoningOnly && !step.ByUpstream })
}

// isUnwelcome reports whether own_reasoning_only leaves an item out.
func (r *Rewriter) isUnwelcome(item rawjson.Value, position int) bool {
	switch item.Get("type").Str() {
	case wire.FunctionCall, wire.CustomCall:
		return item.Get("name").Blank()
	case wire.Reasoning:
		encrypted := item.Get("encrypted_content")
		sealed, _ := seal.Open(encrypted) // A seal that is damaged is no upstream's data either.
		return position < r.set.reasoningCutoff() || r.set.reasoningCutoff() == 0 && (encrypted.Blank() || sealed != nil)
	}
	return false
}

// ForgetsIDAt reports whether the item at a position must go without its id.
// OpenAI refuses an item of its own whose reasoning has been left out.
func (r *Rewriter) ForgetsIDAt(position int) bool { return position < r.set.reasoningCutoff() }
