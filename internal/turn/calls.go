package turn

import (
	"cmp"
	"context"
	"errors"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// noteAcceptance puts in the response what is known once an upstream has taken a call. The
// client can have response.created from then on, even if the answer is an aside.
func (t *turn) noteAcceptance(q *question, call upstream.Call) {
	t.passLimits(call)
	t.sayChanges(call)
	t.sayModel(call.Model)
	if !q.isAside {
		t.giveNotice(call)
	}
	if wire.IsOverLink(t.call.Header) {
		// A keepalive or an earlier call may have begun the stream, and the near side needs all this before the answer.
		t.out.change((*delta.Writer).Restate)
	}
	_ = t.out.Write((*delta.Writer).Start) // The transport ends the turn of a client that has gone.
}

// noteCall keeps account of a call that has ended.
func (t *turn) noteCall(ctx context.Context, q *question, call upstream.Call) {
	t.passLimits(call)
	noted := report.Call{
		Model: cmp.Or(call.Model, t.askedModel()), Upstream: call.Provider, Route: call.Route, Accepted: call.Accepted, IsFallback: call.IsFallback,
		Sent: call.Sent, Usage: call.Usage, UntilStatus: call.UntilStatus, UntilEnd: call.UntilEnd,
	}
	if f, upstreamFailed := errors.AsType[*failure.Upstream](call.Err); upstreamFailed {
		noted.Cause = report.NewCause(f, t.withoutKeys)
	}
	var spent ledger.Spent
	// A call that may be billed, and gave no counts, is estimated. Otherwise hanging up early would
	// be a way round a budget. The estimate reads the whole context, so the report has it only for a budget.
	if t.member.HasBudget() {
		noted.Estimate = estimateOf(ctx, q, call)
		spent = t.member.ChargeCall(&noted)
	}
	t.reservation.Release(spent)
	t.calls = append(t.calls, noted)
	t.notePrompt(q, call)
	t.traceCall(ctx, q, call, noted)
	t.facts.repairs = append(t.facts.repairs, call.Repairs...)
	t.facts.adapted = append(t.facts.adapted, call.Adapted...)
}

func (t *turn) passLimits(call upstream.Call) {
	if t.call.NoteLimits != nil {
		t.call.NoteLimits(call.RateLimits)
	}
}

// estimateOf guesses the usage of a call that may be billed and gave no counts. For any other it returns nil.
func estimateOf(ctx context.Context, q *question, call upstream.Call) *wire.Usage {
	if call.Usage.Total() > 0 || !mayBeBilled(ctx, call) {
		return nil
	}
	return &wire.Usage{InputTokens: q.estimateInput(call.Context), OutputTokens: window.TokensIn(call.TextBytes)}
}

// estimateInput guesses the input tokens of a call that asks the question with some context.
func (q *question) estimateInput(items []wire.Item) int {
	return window.EstimateText(q.fields.Raw()) + window.Estimate(items...)
}

func mayBeBilled(ctx context.Context, call upstream.Call) bool {
	if call.Err != nil && ctx.Err() != nil {
		return true // The model may have read the request, even if no status had come yet.
	}
	_, upstreamFailed := errors.AsType[*failure.Upstream](call.Err)
	return call.Accepted && (!upstreamFailed || call.TextBytes > 0)
}
