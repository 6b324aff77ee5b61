package codex

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/wire"
)

// isAnswer reports whether Codex can show or run an output item. It is false for
// reasoning, for a compaction, for a search, for a notice, and for a message with no words.
func isAnswer(item wire.Item) bool {
	switch item.JSON.Get("type").Str() {
	case wire.Reasoning, wire.Compaction, wire.SearchCall:
		return false
	case wire.Message:
		return strings.TrimSpace(wire.MessageText(item.JSON)) != "" && !isNotice(item.JSON)
	}
	return true
}

// shortStops has a person's words for why an answer is incomplete.
var shortStops = map[string]string{
	"content_filter":    "The provider's content filter stopped the answer",
	wire.TooManyCalls:   "The model went on calling tools past the limit",
	"max_output_tokens": "The answer was cut at the output limit",
}

// EndTurn returns the end_turn of a model's answer that is about to be saved. After one with no text
// and no call, Codex would end its task in silence, so it is made to ask once more.
//
// A far side of the last release does the same. So the upstream's own wish to be asked again
// counts as ours, and the second empty answer says outright that the turn is over.
func (p Policy) EndTurn(outcome wire.Outcome, output []wire.Item) *bool {
	if !p.speaks || outcome.Status != wire.Completed || slices.ContainsFunc(output, isAnswer) {
		return outcome.EndTurn
	}
	if outcome.EndTurn != nil && *outcome.EndTurn {
		return outcome.EndTurn
	}
	isFirst := p.threads.update(p.key, p.request.Began, func(tr *trouble) { *tr = trouble{wasEmpty: !tr.wasEmpty} }).wasEmpty
	return new(!isFirst)
}

// Saved returns what the client is told of a response that has been saved. An answer that stopped
// short becomes a failure that stops Codex, which would otherwise retry it, and be billed each time.
func (p Policy) Saved(outcome wire.Outcome, output []wire.Item) wire.Outcome {
	if !p.speaks {
		return outcome
	}
	if asksAgain := !slices.ContainsFunc(output, isAnswer) && outcome.EndTurn != nil && !*outcome.EndTurn; !asksAgain {
		p.settle()
	}
	reason := outcome.IncompleteReason()
	if outcome.Status != wire.Incomplete || reason == wire.Interrupted || reason == wire.Steered { // The client has asked for these, and goes on from them.
		return outcome
	}
	words := cmp.Or(shortStops[reason], "The provider ended the answer early")
	stop := &wire.Failure{Code: CodeStop, Message: fmt.Sprintf("%s (%s).", words, cmp.Or(reason, "no reason given"))}
	return wire.Outcome{Status: wire.Failed, Error: stop, Usage: outcome.Usage}
}

// Usage returns what the client is told that a response has used. Codex takes that for the size of its
// context, so of a response that took several steps it is told the last one's input. last is zero for any other.
func (p Policy) Usage(sum wire.Usage, last wire.StepInput) wire.Usage {
	if !p.speaks || last.Tokens == 0 {
		return sum
	}
	told := wire.Usage{InputTokens: last.Tokens, OutputTokens: sum.OutputTokens, OutputDetails: sum.OutputDetails, TotalTokens: last.Tokens + sum.OutputTokens}
	told.InputDetails.CachedTokens = last.Cached
	return told
}
