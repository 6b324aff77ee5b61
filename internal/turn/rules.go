package turn

import (
	"context"
	"errors"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// admit refuses a turn that its key's rules do not allow just now. A prewarm calls no model, so it is always let in.
func (t *turn) admit(ctx context.Context) (err error) {
	if t.isPrewarm() {
		return nil
	}
	if err := t.member.CheckBudget(ctx); err != nil {
		return err
	}
	if t.call.Socket == nil {
		t.releaseSlot, err = t.member.TakeSlot()
	}
	return err
}

// awaitSlot makes a socket's turn wait for its key's other turns, where one over HTTP was
// refused. Codex's sub-agents share a key, and a few refusals would move them to HTTP for good.
func (t *turn) awaitSlot(ctx context.Context) (err error) {
	if t.call.Socket == nil {
		return nil
	}
	if t.releaseSlot, err = t.member.AwaitSlot(ctx); err != nil {
		return err
	}
	return t.member.CheckBudget(ctx) // The turns that it waited for may have spent the rest.
}

// estimateUsage guesses what a call used, if it may be billed and gave no counts. Without
// that, hanging up early would be a way round a budget. Otherwise it returns nil.
func estimateUsage(ctx context.Context, request upstream.Request, a attempt) *wire.Usage {
	output := max(window.TokensIn(a.deltaBytes), window.Estimate(a.Output...))
	_, upstreamFailed := errors.AsType[*failure.Upstream](a.err)
	abandoned := a.err != nil && ctx.Err() != nil
	switch {
	case a.usage.Total() > 0:
		return nil
	case abandoned: // The model may have read the request, even if no status had come yet.
	case !a.accepted(), upstreamFailed && output == 0:
		return nil
	}
	return &wire.Usage{InputTokens: window.EstimateText(request.Fields) + window.Estimate(request.Context...), OutputTokens: output}
}
