package turn

import (
	"context"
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
