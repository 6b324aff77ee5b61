package codex

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// IsAnswer reports whether Codex can show or run an output item. It is false for
// reasoning, for a compaction, and for a message with no words.
func IsAnswer(item rawjson.Value) bool {
	switch item.Get("type").Str() {
	case wire.Reasoning, wire.Compaction:
		return false
	case wire.Message:
		return strings.TrimSpace(wire.MessageText(item)) != ""
	}
	return true
}

// shortStops has a person's words for why an answer is incomplete.
var shortStops = map[string]string{
	"content_filter":    "The provider's content filter stopped the answer",
	"max_output_tokens": "The answer was cut at the output limit",
}

// StopAtIncomplete returns the failure that stops Codex after an answer that is incomplete
// for some reason. It returns false if Codex should have the answer as it is.
func StopAtIncomplete(reason string) (_ wire.Failure, stops bool) {
	if reason == "interrupted" { // Codex asked for this, and goes on from it.
		return wire.Failure{}, false
	}
	words := cmp.Or(shortStops[reason], "The provider ended the answer early")
	return wire.Failure{Code: CodeStop, Message: fmt.Sprintf("%s (%s).", words, cmp.Or(reason, "no reason given"))}, true
}
