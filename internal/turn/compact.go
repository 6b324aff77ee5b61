package turn

import (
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

// compact has the model summarize the context, and answers with one compaction item.
func (t *turn) compact(ctx context.Context) error {
	summary, err := t.prompt.Summarize(ctx, t)
	if err != nil {
		return err
	}
	t.sayHowServed()
	t.out.LeadWith(window.SummaryItem(summary))
	return t.answerWithNothing()
}

// summarizeForCodex answers Codex's own request for a summary. Codex replaces its history
// after any answer that completes, so it gets a whole summary or else a failure.
func (t *turn) summarizeForCodex(ctx context.Context) error {
	summary, err := t.prompt.AnswerWithSummary(ctx, t)
	if err != nil {
		return err
	}
	t.sayHowServed()
	message := rawjson.Object{
		rawjson.Text("type", wire.Message), rawjson.Text("role", "assistant"),
		rawjson.Field("content", rawjson.Array(wire.TextPart("assistant", rawjson.Quote(summary)))),
	}
	_, err = t.out.Push(fmt.Appendf(nil, `{"type":"response.completed","response":{"output":[%s]}}`, message.Raw()))
	return err
}

// sayHowServed copies the upstream's word on how it served a summary, which went to another outlet.
func (t *turn) sayHowServed() {
	if n := len(t.attempts); n > 0 {
		t.annotate(wire.ReadServed(t.attempts[n-1].Outcome)...)
	}
}

// compactionReply is the answer of /responses/compact: the user's messages, and the item.
func (t *turn) compactionReply(result delta.Result) rawjson.Value {
	var output [][]byte
	for position, item := range t.prompt.Items {
		if h := wire.HeaderOf(item.JSON); h.Type == wire.Message && h.Role == "user" {
			output = append(output, wire.FullForm(item.JSON, t.id.Item(h.Type, position)))
		}
	}
	return rawjson.Object{
		rawjson.Text("id", t.draft.ID()), rawjson.Text("object", "response.compaction"),
		rawjson.Field("created_at", t.identity.Get("created_at")),
		rawjson.Field("service_tier", t.identity.Get("service_tier")),
		rawjson.Field("usage", rawjson.Value(result.Outcome).Get("usage")),
		rawjson.Field("output", rawjson.Array(append(output, result.Output[0].JSON)...)),
	}.Raw()
}
