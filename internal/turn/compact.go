package turn

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
)

// takeCompaction notes whether the request asks for a compaction: by its route,
// or by a last item, which is no part of the context.
func (t *turn) takeCompaction() error {
	r := t.request
	trigger := slices.IndexFunc(r.Input, func(item rawjson.Value) bool { return item.Get("type").Str() == wire.CompactionTrigger })
	if trigger >= 0 && trigger != len(r.Input)-1 {
		return wire.BadParam(fmt.Sprintf("input[%d]", trigger), "is a compaction_trigger, which must be the last item.")
	}
	if trigger >= 0 {
		r.Input, t.compacting = r.Input[:trigger], true
	}
	if t.call.Compact {
		t.compacting, t.streaming = true, false
		r.Store, r.Background, r.Generate = false, false, true
	}
	return nil
}

// A summaryScript answers with a summary, in one item, and with nothing of the model's own answer.
type summaryScript struct {
	summarizer *summarizer
	itemOf     func(summary string) rawjson.Value
}

func (s summaryScript) next(_ context.Context, last *reply) (step, error) {
	q, err := s.summarizer.next(last)
	if q != nil || err != nil {
		return step{question: q}, err
	}
	return step{items: []rawjson.Value{s.itemOf(s.summarizer.summary)}}, nil
}

// compactionScript answers a request for a compaction item.
func (p *prompt) compactionScript() script {
	return summaryScript{p.newSummarizer(p.visible), window.SummaryItem}
}

// clientsSummaryScript answers a request in which the client itself asks for a summary. It will
// replace its history after any answer that completes, so it gets a whole summary or else a failure.
func (p *prompt) clientsSummaryScript() script {
	q := &question{fields: p.fields, context: p.visible, contextFor: p.contextFor, isAside: true}
	return summaryScript{&summarizer{prompt: p, question: q, items: historyIn(p.visible)}, func(summary string) rawjson.Value {
		return rawjson.Object{
			rawjson.Text("type", wire.Message), rawjson.Text("role", "assistant"),
			rawjson.Field("content", rawjson.Array(wire.TextPart("assistant", rawjson.Quote(summary)))),
		}.Raw()
	}}
}

// historyIn returns what a client's request for a summary is about, or nil. That is all but
// the request itself, which comes last, and the system text, which the client will send again.
func historyIn(items []wire.Item) (history []wire.Item) {
	o := window.Read(items)
	for i, role := range o.Roles {
		if isRequest := role == window.User && i == len(items)-1; !isRequest && role != window.Standing {
			history = append(history, items[i])
		}
	}
	return history
}

// compactionReply is the answer of /responses/compact: the user's messages, and the item.
func (t *turn) compactionReply(result delta.Result) rawjson.Value {
	var output [][]byte
	taken := map[string]bool{}
	for position, item := range t.prompt.visible {
		if h := wire.HeaderOf(item.JSON); h.Type == wire.Message && h.Role == "user" {
			id := item.WantedID()
			if id == "" || taken[id] {
				id = cmp.Or(item.GivenID(), t.id.Item(h.Type, position)) // The request's own input is not stored, so it was given none.
			}
			output, taken[id] = append(output, wire.FullForm(item.JSON, id)), true
		}
	}
	return rawjson.Object{
		rawjson.Text("id", t.draft.ID()), rawjson.Text("object", "response.compaction"),
		rawjson.Field("created_at", t.identity.Get("created_at")),
		rawjson.Field("service_tier", rawjson.Value(result.Outcome).Get("service_tier").Or(t.identity.Get("service_tier"))),
		rawjson.Field("usage", rawjson.Value(result.Outcome).Get("usage")),
		rawjson.Field("output", rawjson.Array(append(output, result.Output[0].JSON)...)),
	}.Raw()
}
