package turn

import (
	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

func (t *turn) openStream() {
	t.identity, t.settings = t.request.Identity(t.draft.ID(), t.began), wire.Settings(t.echoedFields())
	t.out = newOutlet(delta.Options{
		Response: rawjson.AppendMerged(nil, t.identity, t.settings),
		Queued:   t.request.Background,
		// An item's id is its place in the context, by which it is found again.
		ItemID:     func(itemType string, index int) string { return t.id.Item(itemType, len(t.context)+index) },
		ApprovalID: approvalFinder(t.context),
		// Codex cannot parse a refusal part, and would drop the whole message.
		RefusalAsText: t.isCodex(),
		// Codex's calls are mended, which takes all of their arguments.
		WholeCalls: t.isCodex(),
		// Codex sends reasoning back whole, so a copy of it would only double its upload.
		SealReasoning:      !t.isCodex(),
		ReasoningAsSummary: !t.isCodex() && t.asksForSummary(),
		MaxOutput:          t.MaxSize,
	})
	if t.streaming {
		t.out.deliver = t.call.Send
	}
}

// asksForSummary reports whether the request asks for a summary of the reasoning,
// by the field's present name or its older one.
func (t *turn) asksForSummary() bool {
	reasoning := t.request.Fields.Get("reasoning")
	style := reasoning.Get("summary").Or(reasoning.Get("generate_summary")).Str()
	return style != "" && style != "none"
}

// annotate sets fields of the response that are known only once the upstream has
// been called. They go in the events that follow, and in the stored response.
func (t *turn) annotate(fields ...rawjson.Member) {
	t.identity = t.identity.Object().With(fields...).Raw()
	t.out.setResponse(rawjson.AppendMerged(nil, t.identity, t.settings))
}
