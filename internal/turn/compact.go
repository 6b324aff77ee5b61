package turn

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

const summaryPrompt = `The conversation above is about to be replaced by a summary, and you will go on from that summary alone. Write it now.
Keep: what the user wants and has ruled out; what has been done and found, with exact names, paths, values and errors; decisions and their reasons; and what is left to do.
Call no tool. Answer with the summary and nothing else.`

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
func (t *turn) compact(ctx context.Context) (ending, error) {
	items := slices.DeleteFunc(slices.Clone(t.context), func(item upstream.Item) bool {
		return rawjson.Value(item.JSON).Get("type").Str() == wire.AdditionalTools
	})
	// The client gets a compaction item and not the model's words, so those go to an outlet of their own.
	a := t.ask(ctx, upstream.Request{
		Fields:  t.request.Fields.Without("tools", "tool_choice", "parallel_tool_calls", "text", "max_output_tokens").Raw(),
		Context: append(items, upstream.Item{JSON: wire.UserMessage(rawjson.Quote(summaryPrompt))}),
	}, newOutlet(delta.Options{MaxOutput: t.MaxSize}))
	if a.err != nil {
		return ending{}, a.err
	}
	var summary strings.Builder
	for _, item := range a.Output {
		summary.WriteString(wire.MessageText(item.JSON))
	}
	// The client is about to throw its history away, so half a summary will not do.
	if a.Status != wire.Completed || strings.TrimSpace(summary.String()) == "" {
		return ending{}, wire.Errorf(http.StatusBadGateway, "compaction_failed", "The model wrote no whole summary, so nothing was compacted.")
	}
	return t.answerWith(compactionEvents(summary.String(), rawjson.Marshal(a.usage))...)
}

// compactionEvents is the stream of an upstream that could compact.
func compactionEvents(summary string, usage rawjson.Value) [][]byte {
	item := rawjson.Object{
		rawjson.Text("type", wire.Compaction), rawjson.Text("encrypted_content", seal.Data{Summary: summary}.String()),
	}.Raw()
	return [][]byte{
		[]byte(`{"type":"response.created"}`),
		fmt.Appendf(nil, `{"type":"response.output_item.added","output_index":0,"item":%s}`, item),
		fmt.Appendf(nil, `{"type":"response.output_item.done","output_index":0,"item":%s}`, item),
		fmt.Appendf(nil, `{"type":"response.completed","response":{"output":[%s],"usage":%s}}`, item, usage),
	}
}

// compactionReply is the answer of /responses/compact: the user's messages, and the item.
func (t *turn) compactionReply(result delta.Result) rawjson.Value {
	var output [][]byte
	for position, item := range t.context {
		if h := wire.HeaderOf(item.JSON); h.Type == wire.Message && h.Role == "user" {
			output = append(output, wire.FullForm(item.JSON, t.id.Item(h.Type, position)))
		}
	}
	return rawjson.Object{
		rawjson.Text("id", t.draft.ID()), rawjson.Text("object", "response.compaction"),
		rawjson.Field("created_at", t.identity.Get("created_at")),
		rawjson.Field("usage", rawjson.Value(result.Outcome).Get("usage")),
		rawjson.Field("output", rawjson.Array(append(output, result.Output[0].JSON)...)),
	}.Raw()
}
