package turn

import (
	"cmp"
	"context"

	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/wire"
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
	t.releaseSlot, err = t.member.AwaitSlot(ctx)
	return err
}

// reserve sets aside some of the key's budget for the call that is about to be made, and may wait for that.
func (t *turn) reserve(ctx context.Context, q *question, model string, input []wire.Item, modelsLimit int) (err error) {
	if !t.member.HasBudget() {
		return nil
	}
	limit := cmp.Or(q.fields.Get("max_output_tokens").Count(), modelsLimit)
	t.reservation, err = t.member.Reserve(ctx, team.Plan{Model: model, InputTokens: q.estimateInput(input), OutputLimit: limit, TurnBegan: t.began}, t.Draining)
	return err
}

// tellLimits gives Codex the state of the budget for its /status, with this turn counted.
// If the key has no budget here, it may have one at the far side of a link.
func (t *turn) tellLimits(ctx context.Context) {
	if !t.policy.ReadsLimitsEvent() || !t.out.hasStarted() {
		return
	}
	event := t.farLimits
	if a, hasBudget := t.member.Allowance(ctx); hasBudget {
		event = a.ForCodex().Event()
	}
	if event != nil {
		t.out.sendOwn(event)
	}
}
