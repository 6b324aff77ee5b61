package delta

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// An upstreamItem is an output, with what the upstream's events have shown of it.
type upstreamItem struct {
	*Output

	index      int    // its output_index, or -1 until it has one
	latestID   string // the id in its latest event, which need not be the item's own
	latestName string // likewise for a call's name
	tracks     map[*channel]*track

	hadReasoningDeltas bool // a delta was typed as reasoning
	resumed            bool // a delta came after its done event
	listed             bool // the terminal event has an entry for it
	leastLength        int  // of its whole form without white space, once deltas have been skipped after damage
}

// ownChannel returns the channel for an event that is named as another kind's.
func (up *upstreamItem) ownChannel() *channel {
	if up.isTool() {
		return callChannel(up.kind)
	}
	if len(up.texts) > 0 {
		return up.texts[len(up.texts)-1].channel
	}
	return reasoningText
}

// awaitsContent reports whether it has no text yet, and is not a nameless call, which may never get any.
func (up *upstreamItem) awaitsContent() bool {
	return isPlaceholder(up.Text()) && (!up.isTool() || up.name != "")
}

// lacksDeltas reports whether it has text that no delta has brought.
func (up *upstreamItem) lacksDeltas() bool {
	return slices.ContainsFunc(up.texts, func(t *text) bool { return t.received < len(t.body) })
}

// lacksArguments reports whether it is a call whose input is missing or unusable.
func (up *upstreamItem) lacksArguments() bool {
	return up.isTool() && (up.damaged || isPlaceholder(up.Text()) || up.kind == wire.FunctionCall && !rawjson.Valid(up.Text()))
}

// compareWithOriginal ends the suspicion if an event's whole text has brought other words.
func (out *Output) compareWithOriginal() {
	if out.isText() && out.mayBeRepeat() && !related(squeeze(out.Text()), squeeze(out.repeat.of.Text())) {
		out.repeat.of = nil
	}
}
