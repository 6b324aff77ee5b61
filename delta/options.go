package delta

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
)

// Options configure a [Writer]. The zero value works.
type Options struct {
	// Response is a JSON object, on one line, with the response's fields that do
	// not depend on the answer: its id, model, settings and so on. Empty means
	// a minimal one. In the terminal event, what the upstream says of its serving,
	// such as its service_tier, replaces the same field here.
	Response []byte

	// Queued makes response.created say "queued", as for a background response.
	Queued bool

	// ItemID names the item at an output index. Nil numbers them: item_0, item_1.
	ItemID func(itemType string, index int) string

	// WholeCalls holds back each function or custom call until it is whole. [StepOptions.Raise]
	// is then asked once, with all of the call's fields, and may also change its
	// arguments or input. The client's deltas are those of what Raise returns.
	WholeCalls bool

	// RefusalAsText sends refusals as ordinary text.
	RefusalAsText bool

	// SealReasoning puts raw reasoning in its item's encrypted_content too, for
	// clients that send back nothing else. Package upstream reads it from there.
	// An item that has an encrypted_content of the upstream's own keeps that.
	SealReasoning bool

	// ReasoningAsSummary repeats raw reasoning as its item's summary, unless the
	// upstream gives one. Such an item is sealed, so that package upstream can
	// take the copy out again; any encrypted_content that it had goes in the seal.
	ReasoningAsSummary bool

	// ThinkingAsSummary sends the text of [Step.OpenThinking] as its item's summary, and not as raw reasoning.
	ThinkingAsSummary bool

	// MaxOutput is the number of bytes of output at which the response fails.
	// Zero means no bound.
	MaxOutput int64

	// Silent says that nobody reads the events. None are built, and since no
	// client has seen anything, any step can be discarded.
	Silent bool

	// FindApproval lets items name an MCP approval request of an earlier response by the
	// id that the client knows. It is given the upstream's id, and returns the client's, or "".
	FindApproval func(upstreamID string) string
}

// StepOptions configure a [Step]. The zero value works.
type StepOptions struct {
	// Raise, if set, is given a function call item and returns the item that
	// the client should see. It is first asked without the arguments; if that
	// changes the item's type, it is asked again when the call is whole. If it
	// returns nil, the client sees the function call as it is.
	Raise func(call []byte) []byte
	// RaisesArguments says that Raise may change any call's arguments, so each is held until it is whole.
	RaisesArguments bool

	// Tools, if set, are those that the answer may call. If it ends in calls of them that
	// are written as text, the client gets those as calls.
	Tools *tools.Menu

	// Origin is for a caller with several upstreams, which must not be sent each other's
	// reasoning. Every reasoning item carries it in a seal, in its encrypted_content, and the
	// upstream's own encrypted_content moves inside that seal. The upstream's ids cannot be
	// marked, so the results leave them out.
	Origin string

	// Inspect, if set, sees each batch of Responses events before a [Repairer] reads it,
	// and may replace some of them in the slice. It is not called for any other API.
	Inspect func(events [][]byte)

	// Takes, if set, reports whether the caller runs a function, by its name once it is raised.
	// The client sees nothing of such a call, and [StepResult.Taken] has it.
	Takes func(name string) bool

	// Annotate, if set, returns the annotations for a finished text that has none.
	Annotate func(text string) []rawjson.Value

	// Withhold keeps a part of the answer from the client until [Step.Release].
	Withhold Withholding

	// HasTools says that the model may go on from a text to a call. See [Step.IsMidText].
	HasTools bool

	// JustStops says that the upstream is known to end whole answers with neither a terminal event nor [DONE].
	JustStops bool
}
