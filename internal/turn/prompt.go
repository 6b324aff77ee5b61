package turn

import (
	"context"
	"slices"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// windowMemory is what one turn's fitting leaves for the turns that continue it, or try it
// again. The zero value is ready, and it is safe for concurrent use.
type windowMemory struct {
	cuts      window.Cuts
	counts    window.Memo[int] // the tokens of the call that answered in each response
	searches  window.Memo[searched]
	summaries unusedSummaries
}

// searched is what the search of a response's context has found.
type searched struct {
	notices     codex.Notices
	compactions window.Searched // in the context without its notices
}

// A prompt is what a model is to read of one request.
type prompt struct {
	tenant  string
	id      wire.ID // of the request's response
	fields  rawjson.Object
	context []wire.Item   // the turn's, less its notices
	notices codex.Notices // where the turn's context has those
	visible []wire.Item   // the context, less what a compaction item hides

	truncates bool // old steps may be left out
	compacts  bool // old steps may be summarized
	compactAt int  // the tokens at which they are; 0 waits for an overflow

	memory    *windowMemory
	store     *state.Store // It has the token counts that memory has lost.
	summaries []summaryKey // those that this turn has added to memory
}

// newPrompt works out what the model is to read. An error is for the client.
func (t *turn) newPrompt() (*prompt, error) {
	fields := t.request.Fields
	p := &prompt{tenant: t.call.Tenant, id: t.id, fields: fields, context: t.context, memory: &t.windows, store: t.Store}
	p.truncates = fields.Get("truncation").Str() == "auto"
	p.compacts = !fields.Get("context_management").Blank()
	return p, p.findVisible(t.request.Parent)
}

// findVisible takes the notices out of the context, and applies its last compaction item. Searching all
// of a long thread for them on every turn would cost milliseconds, so it goes on from the parent's search.
func (p *prompt) findVisible(parentID string) (err error) {
	var found searched
	if parent, isChained := wire.ParseID(parentID); isChained {
		found = p.memory.searches.Recall(p.tenant, parent)
	}
	p.context = found.notices.Remove(p.context)
	p.notices = found.notices
	p.visible, err = window.VisibleAfter(p.context, &found.compactions)
	p.memory.searches.Keep(p.tenant, p.id, found)
	return err
}

// contextFor returns what a model is sent. The far side of a link opens compaction
// items itself, since it needs what they carry in order to write the next one.
func (p *prompt) contextFor(to upstream.Recipient) []wire.Item {
	if to.IsLink {
		return p.context
	}
	return p.visible
}

// isOfAJob reports whether an item shows that its response's usage may be the sum of several answers.
func isOfAJob(item wire.Item) bool {
	return item.JSON.Get("type").Str() == wire.MCPCall || seal.IsCarrier(item.JSON)
}

// countOf returns the tokens of the call that answered in an earlier response, or 0 if
// they are not known. After a restart, or at another replica, they come from the store.
func (p *prompt) countOf(ctx context.Context, response wire.ID) int {
	if tokens := p.memory.counts.Recall(p.tenant, response); tokens > 0 {
		return tokens
	}
	stored, err := p.store.Get(ctx, p.tenant, response.String())
	if err != nil || len(stored.Output) == 0 || slices.ContainsFunc(stored.Output, isOfAJob) {
		return 0 // An estimate will do, since an overflow is caught anyway.
	}
	tokens := rawjson.Value(stored.Response).Get("usage", "total_tokens").Count()
	if sealed, _ := seal.OpenWindow(stored.Output[0].JSON.Get("encrypted_content")); sealed != nil {
		tokens -= sealed.Spent
	}
	return max(0, tokens)
}
