package delta

import (
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// overhead is what a source or a text counts towards the output bound, so that
// empty ones are bounded too.
const overhead = 256

// A source is all that the upstream has said of one of its items. The client
// sees it as one item, or as several if its text goes on after it was closed.
type source struct {
	*ledger
	order int // its place among the stream's sources

	// How the upstream identifies it. index is -1 until it has one.
	kind, id, callID, name string
	index                  int
	latestID               string // the id in its latest event, which need not be the item's own
	latestName             string // likewise for a call's name

	// What it holds.
	texts  []*text
	tracks map[*channel]*track
	fields rawjson.Object
	opaque []rawjson.Value // the parts of a message that hold no text

	// What the upstream has sent for it.
	announced          bool // an added event
	streamed           bool // a delta, or the done event of a text
	hadReasoningDeltas bool // a delta that was typed as reasoning
	done               bool // a done event, or something that stands for one
	resumed            bool // a delta after that
	cut                bool // the status "incomplete"
	listed             bool // an entry in the terminal event
	damaged            bool // perhaps a damaged event, which nothing has made up for yet

	// What is being repaired.
	awaitingArguments bool // it is a done call with no usable arguments, which may yet come
	argumentsMended   bool // its arguments were split, so the upstream's word on them no longer counts
	leastLength       int  // of its whole form without white space, once deltas have been skipped after damage
	keptBlank         bool // it is a message of white space, and the only answer
	repeat            repeat
	thinking
	madeByUs  bool    // it was split off another source, and is no item of the upstream's
	thoughtOf *source // the message whose thought it is

	// What [Options.Raise] makes of it.
	raised            *snapshot
	raisedToOtherType bool // it stands in for a function call

	// How far it has come towards the client.
	queued      bool
	ready       bool // it is queued, and has something to show
	shown       bool // it has had an item
	firstUnsent int  // the first text that may have something unsent
	opaqueSent  int  // how many of the opaque parts the client has had
}

func (src *source) isText() bool { return isText(src.kind) }

func isText(kind string) bool { return kind == wire.Message || kind == wire.Reasoning }

// isTool reports whether it is a call whose input we stream.
func (src *source) isTool() bool { return src.kind == wire.FunctionCall || src.kind == wire.CustomCall }

func (src *source) isCall() bool { return isCall(src.kind) }

// isCall reports whether the client may run an item of this kind. To be safe, an
// unknown kind counts, unless its name says that it is a tool's result.
func isCall(kind string) bool {
	return !isText(kind) && hostedProgress[kind] == nil && !strings.HasSuffix(kind, "_output") && !strings.HasSuffix(kind, "_result")
}

// ownChannel returns the channel for an event that is named as another kind's.
func (src *source) ownChannel() *channel {
	if src.isTool() {
		return callChannel(src.kind)
	}
	if len(src.texts) > 0 {
		return src.texts[len(src.texts)-1].channel
	}
	return reasoningText
}

// text returns all of the source's texts, joined.
func (src *source) text() []byte {
	if len(src.texts) == 1 {
		return src.texts[0].value()
	}
	var all []byte
	for _, t := range src.texts {
		all = append(all, t.value()...)
	}
	return all
}

// hasUnsent reports whether it has content that the client has not had.
func (src *source) hasUnsent() bool {
	return src.opaqueSent < len(src.finalOpaque()) ||
		slices.ContainsFunc(src.texts[src.firstUnsent:], func(t *text) bool { return t.sent < len(t.body) })
}

// finalOpaque returns the opaque parts once they can be sent. They have no deltas,
// and the upstream may fill them in until the message is done.
func (src *source) finalOpaque() []rawjson.Value {
	if src.done || src.ending {
		return src.opaque
	}
	return nil
}

// isEmpty reports whether it is, so far, not worth an item: a message of white
// space, a call with neither name nor arguments, or reasoning with no words that
// the upstream has never sent as an item.
func (src *source) isEmpty() bool {
	if src.isTool() {
		return src.name == "" && isPlaceholder(src.text())
	}
	if !src.isText() || src.shown || src.keptBlank || len(src.finalOpaque()) > 0 {
		return false
	}
	if src.kind == wire.Reasoning && !src.madeByUs && (src.announced || src.done) {
		return false
	}
	return !slices.ContainsFunc(src.texts, (*text).hasWords)
}

// awaitsContent reports whether it has no text yet, and is not a nameless call, which may never get any.
func (src *source) awaitsContent() bool {
	return isPlaceholder(src.text()) && (!src.isTool() || src.name != "")
}

// lacksDeltas reports whether it has text that no delta has brought.
func (src *source) lacksDeltas() bool {
	return slices.ContainsFunc(src.texts, func(t *text) bool { return t.received < len(t.body) })
}

// lacksArguments reports whether it is a call whose input is missing or unusable.
func (src *source) lacksArguments() bool {
	return src.isTool() && (src.damaged || isPlaceholder(src.text()) || src.kind == wire.FunctionCall && !rawjson.Valid(src.text()))
}

// looksWhole reports whether its streamed content has come to an end, done event or not.
func (src *source) looksWhole() bool {
	if len(src.texts) == 0 || !src.streamed {
		return false
	}
	return src.texts[len(src.texts)-1].closed || src.kind == wire.FunctionCall && rawjson.Valid(src.text())
}

// isSettledCall reports whether it is a call whose input can no longer change.
func (src *source) isSettledCall() bool {
	return src.argumentsMended || src.isCall() && src.shown && src.done && !src.awaitingArguments
}

// isRunnable reports whether a call is whole enough to be run.
func (src *source) isRunnable(upstreamSaysComplete bool) bool {
	if src.cut || src.isTool() && src.name == "" {
		return false
	}
	if src.kind != wire.FunctionCall {
		return src.done || upstreamSaysComplete || src.looksWhole()
	}
	if isBlank(src.text()) {
		return upstreamSaysComplete
	}
	// Arguments that are not JSON are the model's own mistake if the upstream
	// stands by both the call and the response. The client will tell it so.
	return rawjson.Valid(src.text()) || src.done && upstreamSaysComplete
}
