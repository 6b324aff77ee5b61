package turn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// askAgainIfEmpty sets end_turn to false in a completed answer that has no text
// and no call, so that Codex asks again and does not end its task in silence.
// It reports whether it did.
func (t *turn) askAgainIfEmpty(end ending) bool {
	if !t.isCodexStream() || t.isPrewarm() || end.Status != wire.Completed || slices.ContainsFunc(end.Output, isAnswer) {
		return false
	}
	upstreamDecided := rawjson.Value(end.Outcome).Get("end_turn") != nil
	if upstreamDecided || t.compacting || codex.IsCompaction(t.call.Header, t.request.Fields) {
		return false
	}
	if !t.threads.AnsweredNothing(t.threadKey(), t.began) {
		return false
	}
	t.annotate(rawjson.Field("end_turn", rawjson.Value("false")))
	return true
}

// isAnswer is false for reasoning, for a compaction, and for a message with no words.
func isAnswer(item delta.Item) bool {
	switch rawjson.Value(item.JSON).Get("type").Str() {
	case wire.Reasoning, wire.Compaction:
		return false
	case wire.Message:
		return strings.TrimSpace(wire.MessageText(item.JSON)) != ""
	}
	return true
}

// shortStops has a person's words for why an answer is incomplete.
var shortStops = map[string]string{
	"content_filter":    "The provider's content filter stopped the answer",
	"max_output_tokens": "The answer was cut at the output limit",
}

// stopCodexIfIncomplete turns an answer that stopped short into a failure that
// stops Codex. Codex would retry an incomplete response, and each try is billed.
func (t *turn) stopCodexIfIncomplete(end ending) {
	if !t.isCodexStream() || end.Status != wire.Incomplete {
		return
	}
	reason := rawjson.Value(end.Outcome).Get("incomplete_details", "reason").Str()
	if reason == "interrupted" { // Codex asked for this, and goes on from it.
		return
	}
	words := cmp.Or(shortStops[reason], "The provider ended the answer early")
	t.out.stream.Fail(codex.CodeStop, fmt.Sprintf("%s (%s).", words, cmp.Or(reason, "no reason given")))
}
