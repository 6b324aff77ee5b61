package turn

import (
	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// openStream begins the response.
func (t *turn) openStream() {
	t.identity, t.settings = t.request.Identity(t.draft.ID(), t.began), wire.Settings(t.policy.EchoedFields())
	var deliver func([][]byte) error
	if t.streaming {
		deliver = t.call.Send
	}
	asksForSummary := wire.AsksForSummary(t.request.Fields)
	t.out = newOutput(delta.Options{
		Response: rawjson.AppendMerged(nil, t.identity, t.settings),
		Queued:   t.request.Background,
		Silent:   !t.streaming && !t.request.Background,
		// An item's id is its place in the context, by which it is found again.
		ItemID:             func(itemType string, index int) string { return t.id.Item(itemType, len(t.context)+index) },
		FindApproval:       approvalFinder(t.context),
		RefusalAsText:      t.policy.PlainRefusals,
		WholeCalls:         t.policy.MendedCalls,
		SealReasoning:      !t.policy.KeepsReasoning,
		ReasoningAsSummary: !t.policy.KeepsReasoning && asksForSummary,
		ThinkingAsSummary:  t.policy.KeepsReasoning && asksForSummary,
		MaxOutput:          t.MaxSize,
	}, deliver)
}

// openBareStream gives a stream to a turn that was refused before it had one.
func (t *turn) openBareStream() {
	identity := new(wire.Request).Identity(wire.NewID(wire.Unstored).String(), t.began)
	t.out = newOutput(delta.Options{Response: rawjson.AppendMerged(nil, identity, wire.Settings(nil))}, t.call.Send)
}

// annotate sets fields of the response that are known only once the upstream has
// been called. They go in the events that follow, and in the stored response.
func (t *turn) annotate(fields ...rawjson.Member) {
	t.identity = t.identity.Object().With(fields...).Raw()
	t.out.change(func(w *delta.Writer) { w.SetResponse(rawjson.AppendMerged(nil, t.identity, t.settings)) })
}

// A note is what a response says of the ways in which statefuld changed its request.
type note struct {
	Adapted []string `json:"adapted,omitempty"`
	Dropped []string `json:"dropped,omitempty"`
	// BadImages is for the near side of a link, which tells its user of each further one.
	BadImages int `json:"bad_images,omitzero"`
	// Fallback is for the near side of a link, which cannot tell one from an alias by the model's name.
	Fallback bool `json:"fallback,omitzero"`
}

// sayChanges puts a note in the response, where a program can read it. If the note is
// empty, it takes away that of an earlier call.
func (t *turn) sayChanges(call upstream.Call) {
	n := note{Adapted: call.Adapted, Fallback: call.IsFallback && wire.IsOverLink(t.call.Header)}
	if wire.IsOverLink(t.call.Header) {
		n.BadImages = call.BadImages
	}
	if t.policy.ReadsDropped() {
		n.Dropped = call.Dropped
	}
	if len(n.Adapted)+len(n.Dropped) > 0 || n.Fallback {
		t.annotate(rawjson.Field("statefuld", rawjson.Marshal(n)))
	} else if t.identity.Get("statefuld") != nil {
		t.annotate(rawjson.Field("statefuld", nil))
	}
}

// sayModel makes the response name the model that answers, which is not the one
// that was asked for after a fallback or under an alias. name may be empty.
func (t *turn) sayModel(name string) {
	if name != "" && name != t.settings.Get("model").Str() {
		t.settings = t.settings.Object().With(rawjson.Text("model", name)).Raw()
		t.annotate()
	}
}

// record returns the response as it is stored, less its output.
func (t *turn) record(outcome rawjson.Value) state.Record {
	return state.Record{Input: t.input, Response: wire.WithOutcome(t.identity, outcome), Settings: t.settings}
}

// response returns the whole response object.
func (t *turn) response(outcome rawjson.Value, output []wire.Item) rawjson.Value {
	return rawjson.AppendMerged(nil, wire.WithOutcome(t.identity, outcome), t.settings, wire.Output(jsonOf(output)...))
}

func jsonOf(items []wire.Item) [][]byte {
	values := make([][]byte, len(items))
	for i, item := range items {
		values[i] = item.JSON
	}
	return values
}
