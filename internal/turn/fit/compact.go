package fit

import (
	"context"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
)

// askCompacting gets the answer to a request with context_management. It has the
// context summarized first if that has reached the threshold, or once it overflows.
func (p *Prompt) askCompacting(ctx context.Context, t Turn) Reply {
	if p.hasReachedThreshold(ctx) {
		if _, err := p.compactOld(ctx, t, window.KeepStep); err != nil {
			return Reply{Err: err}
		}
	}
	reply := t.Ask(ctx, nil)
	for _, keep := range []window.Keep{window.KeepStep, window.KeepMessage} {
		if reply.Overflow == nil {
			break
		}
		compacted, err := p.compactOld(ctx, t, keep)
		if err != nil {
			return Reply{Err: err}
		}
		if compacted {
			reply = t.Ask(ctx, nil)
		}
	}
	// A summary loses less than a cut, so truncation is the last resort.
	if reply.Overflow != nil && p.truncates {
		reply = p.askTruncating(ctx, t)
	}
	if reply.Usage != nil {
		p.memory.counts.Keep(p.request.Tenant, p.request.ID, reply.Usage.TotalTokens)
	}
	return reply
}

// compactOld puts a summary in the place of the old part of what the model reads,
// and reports whether there was any. The stored context stays whole.
func (p *Prompt) compactOld(ctx context.Context, t Turn, keep window.Keep) (compacted bool, err error) {
	plan := window.PlanCompaction(p.Items, keep)
	if plan == nil {
		return false, nil
	}
	t.Restart() // The response may hold the overflow that led here.
	summary, err := p.summarize(ctx, t, plan.Old)
	if err != nil {
		return false, err
	}
	item := plan.Item(p.request.Context, summary, t.TokensSpent())
	t.LeadWith(item)
	// This turn reads the item just as the next one will, so the two share a prefix.
	p.Items, err = window.Visible(append(slices.Clip(p.request.Context), wire.Item{JSON: item}))
	return true, err
}

func (p *Prompt) hasReachedThreshold(ctx context.Context) bool {
	countOf := func(response wire.ID) int { return p.countOf(ctx, response) }
	return p.compactAt > 0 && window.Tokens(p.Fields.Raw(), p.Items, countOf) >= p.compactAt
}

// countOf returns the tokens of the call that answered in an earlier response, or 0 if
// they are not known. After a restart, or at another replica, they come from the store.
func (p *Prompt) countOf(ctx context.Context, response wire.ID) int {
	if tokens := p.memory.counts.Recall(p.request.Tenant, response); tokens > 0 {
		return tokens
	}
	stored, err := p.request.Store.Get(ctx, p.request.Tenant, response.String())
	if err != nil || len(stored.Output) == 0 {
		return 0 // An estimate will do, since an overflow is caught anyway.
	}
	tokens := rawjson.Value(stored.Response).Get("usage", "total_tokens").Count()
	if sealed, _ := seal.OpenWindow(stored.Output[0].JSON.Get("encrypted_content")); sealed != nil {
		tokens -= sealed.Spent
	}
	return max(0, tokens)
}
