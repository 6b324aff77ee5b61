package turn

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/resource"
	"github.com/statefuld/statefuld/internal/turn/outlet"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
)

var errInterrupted = errors.New("interrupted by the client")

// statusClientGone is nginx's status for a client that left. It only ever reaches the log.
const statusClientGone = 499

// explain returns the client's error for whatever ended a turn, and the outcome
// to report. That is the usual one, unless the turn was cancelled.
func (t *turn) explain(err error, usual string) (e *wire.Error, outcome string) {
	f, upstreamFailed := errors.AsType[*failure.Upstream](err)
	switch {
	case upstreamFailed:
		t.facts.upstreamFailure = f
	case errors.Is(err, state.ErrUnavailable):
		// This comes before outlet.ErrUndelivered, because a background run delivers its events to the store.
		err = resource.Explain(err, "", "")
	case errors.Is(err, context.Canceled) || errors.Is(err, outlet.ErrUndelivered) || errors.Is(err, state.ErrEnded):
		return wire.Errorf(statusClientGone, wire.Cancelled, "The turn was cancelled."), wire.Cancelled
	}
	e = t.Advise.Explain(err)
	e.RetryAfter = cmp.Or(askedDelay(err), e.RetryAfter)
	return e, usual
}

// askedDelay returns the wait that a failure itself names, or 0. A spent quota
// lasts until it is renewed, whatever shorter delay came with it.
func askedDelay(err error) time.Duration {
	if f, ok := errors.AsType[*failure.Upstream](err); ok {
		untilReset := time.Until(f.ResetsAt)
		if untilReset > 0 && (f.Delay == 0 || f.Kind == failure.QuotaSpent) {
			return untilReset
		}
		return f.Delay
	}
	if e, ok := errors.AsType[*wire.Error](err); ok {
		return e.RetryAfter
	}
	return 0
}

// refuse ends a turn that has sent nothing, and returns the error to send in its
// place. Codex is told in a stream, and then it returns nil.
func (t *turn) refuse(err error) error {
	e, outcome := t.explain(err, "refused")
	t.close(outcome, e)
	if !t.needsCodexForm(e) {
		return e
	}
	t.openBareStream()
	t.failForCodex(err, e)
	return nil
}

// fail ends a turn that has a stream. It returns the error to send in place of
// that stream, or nil if the stream itself has told of the failure.
func (t *turn) fail(ctx context.Context, err error) error {
	e, outcome := t.explain(err, wire.Failed)
	if t.needsCodexForm(e) {
		t.close(outcome, e)
		t.failForCodex(err, e)
		return nil
	}
	if !t.failsInStream(e) {
		t.close(outcome, e)
		return e
	}
	if e.Code == wire.CodeRateLimit {
		e.Message = wire.WithRetryHint(e.Message, cmp.Or(e.RetryAfter, wire.DefaultRetryAfter))
	}
	if t.request.Background { // Its error is stored, and an upstream may quote the client's key that it was passed.
		e.Message = report.WithoutKey(t.call.Header, e.Message)
	}
	t.out.Fail(wire.Failure{Code: e.Code, Message: e.Message})
	end := t.out.Ending()
	if t.request.Background {
		// Fail waits through a short outage. If the store stays away, readers will find that the run's lease has lapsed.
		_ = t.draft.Fail(ctx, t.record(end.Outcome).Response)
		t.close(outcome, e)
		return nil
	}
	t.close(outcome, e)
	t.out.SendTerminal(end.At)
	return nil
}

// failsInStream reports whether a failure goes to the client as response.failed.
// It must once the stream has begun. Before that it does only where clients would
// not act on a status or an error frame: an overflow, and a limit on a socket.
func (t *turn) failsInStream(e *wire.Error) bool {
	limited := e.Code == wire.CodeRateLimit || e.Status == http.StatusTooManyRequests
	return t.out.Started() || t.streaming && e.Code == wire.CodeOverflow || t.call.Socket != nil && limited && !t.isBudgetRefusal(e)
}

// isBudgetRefusal reports whether the key's budget was found spent before the client had a stream.
func (t *turn) isBudgetRefusal(e *wire.Error) bool {
	return e.Code == wire.CodeBudget && !t.out.Started()
}
