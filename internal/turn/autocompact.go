package turn

import (
	"context"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// askCompacting gets the answer to a request with context_management. It has the
// context summarized first if that has reached the threshold, or once it overflows.
func (t *turn) askCompacting(ctx context.Context) attempt {
	if t.hasReachedThreshold(ctx) {
		if _, err := t.compactOld(ctx, window.KeepStep); err != nil {
			return attempt{err: err}
		}
	}
	a := t.ask(ctx, t.question(), t.out)
	for _, keep := range []window.Keep{window.KeepStep, window.KeepMessage} {
		if !a.overflowed() {
			break
		}
		compacted, err := t.compactOld(ctx, keep)
		if err != nil {
			return attempt{err: err}
		}
		if compacted {
			a = t.ask(ctx, t.question(), t.out)
		}
	}
	// A summary loses less than a cut, so truncation is the last resort.
	if a.overflowed() && t.truncates {
		a = t.askTruncating(ctx, t.question(), t.out)
	}
	if a.usage != nil {
		t.counts.Keep(t.call.Tenant, t.id, a.usage.TotalTokens)
	}
	return a
}

// compactOld puts a summary in the place of the old part of what the model reads,
// and reports whether there was any. The stored context stays whole.
func (t *turn) compactOld(ctx context.Context, keep window.Keep) (compacted bool, err error) {
	plan := window.PlanCompaction(t.visible, keep)
	if plan == nil {
		return false, nil
	}
	t.out.restart() // It may hold the overflow that led here.
	summary, err := t.summarize(ctx, plan.Old)
	if err != nil {
		return false, err
	}
	item := plan.Item(t.context, summary, t.usage().Total())
	t.out.leadWith(item)
	// This turn reads the item just as the next one will, so the two share a prefix.
	t.visible, err = window.Visible(append(t.context[:len(t.context):len(t.context)], upstream.Item{JSON: item}))
	return true, err
}

func (t *turn) hasReachedThreshold(ctx context.Context) bool {
	countOf := func(response wire.ID) int { return t.countOf(ctx, response) }
	return t.compactAt > 0 && window.Tokens(t.fields.Raw(), t.visible, countOf) >= t.compactAt
}

// countOf returns the tokens of the call that answered in an earlier response, or 0 if
// they are not known. After a restart, or at another replica, they come from the store.
func (t *turn) countOf(ctx context.Context, response wire.ID) int {
	if tokens := t.counts.Recall(t.call.Tenant, response); tokens > 0 {
		return tokens
	}
	stored, err := t.Store.Get(ctx, t.call.Tenant, response.String())
	if err != nil || len(stored.Output) == 0 {
		return 0 // An estimate will do, since an overflow is caught anyway.
	}
	tokens := rawjson.Value(stored.Response).Get("usage", "total_tokens").Count()
	if sealed, _ := seal.OpenWindow(rawjson.Value(stored.Output[0].JSON).Get("encrypted_content")); sealed != nil {
		tokens -= sealed.Spent
	}
	return max(0, tokens)
}
