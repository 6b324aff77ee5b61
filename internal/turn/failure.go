package turn

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/resource"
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
	case wire.AsError(err).Code == wire.CodeStore: // It has been explained already.
	case errors.Is(err, state.ErrUnavailable):
		// This comes before errUndelivered, because a background run delivers its events to the store.
		err = resource.Explain(err, "", "")
	case errors.Is(err, context.Canceled) || errors.Is(err, errUndelivered) || errors.Is(err, state.ErrEnded):
		return wire.Errorf(statusClientGone, wire.Cancelled, "The turn was cancelled."), wire.Cancelled
	}
	e = t.Advise.Explain(err)
	e.RetryAfter = cmp.Or(askedDelay(err), e.RetryAfter)
	e.NoRetry = e.NoRetry || t.tally.hasActed // The same request would make the same calls again.
	return e, usual
}

// notStored is the error for an answer that has been paid for, and that the store would not take.
// A retry would pay again, so the client is told not to retry, and is given the answer.
func notStored(output []wire.Item) *wire.Error {
	e := wire.Errorf(http.StatusServiceUnavailable, wire.CodeStore,
		"The model has answered, but statefuld could not store the response, so it cannot be retrieved or continued. The answer is in 'output'.")
	e.NoRetry, e.Output = true, rawjson.Array(jsonOf(output)...)
	return e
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
	told, isReworded := t.reword(err, e)
	if !isReworded {
		return e
	}
	t.openBareStream()
	t.out.sendTerminal(t.failed(told), time.Now())
	return nil
}

// fail ends a turn that has a stream. It returns the error to send in place of
// that stream, or nil if the stream itself has told of the failure.
func (t *turn) fail(ctx context.Context, err error) error {
	e, outcome := t.explain(err, wire.Failed)
	told, isReworded := t.reword(err, e)
	switch {
	case isReworded:
	case t.failsInStream(e):
		told = t.inStreamForm(err, e)
	default:
		t.close(outcome, e)
		return e
	}
	if !t.request.Background {
		t.close(outcome, e)
		t.out.sendTerminal(t.failed(told), time.Now())
		return nil
	}
	// The error is stored, and an upstream may quote the client's key that it was passed.
	told.Message = report.WithoutKey(t.call.Header, told.Message)
	t.out.writer.End(t.failed(told))
	// Fail waits through a short outage. If the store stays away, readers will find that the run's lease has lapsed.
	_ = t.draft.Fail(ctx, t.record(t.out.writer.Result(time.Now()).Outcome).Response)
	t.close(outcome, e)
	return nil
}

func (t *turn) failed(f wire.Failure) wire.Outcome {
	return wire.Outcome{Status: wire.Failed, Error: &f, Usage: t.toldUsage()}
}

// reword returns the policy's form of err, whose true form is e, if it has one. A client that has gone reads nothing.
func (t *turn) reword(err error, e *wire.Error) (_ wire.Failure, isReworded bool) {
	if e.Status == statusClientGone {
		return wire.Failure{}, false
	}
	return t.policy.Reword(e, askedDelay(err), failure.IsLasting(err), t.out.hasStarted())
}

// failsInStream reports whether a failure goes to the client as response.failed. It must once the stream has
// begun. Before that it does only where clients would not act on a status or an error frame: an overflow, and
// a limit on a socket other than the key's budget.
func (t *turn) failsInStream(e *wire.Error) bool {
	limited := e.Code == wire.CodeRateLimit || e.Status == http.StatusTooManyRequests
	return t.out.hasStarted() || t.streaming && e.Code == wire.CodeOverflow || t.call.Socket != nil && limited && e.Code != wire.CodeBudget
}

// inStreamForm returns an error as a failed response has it, with no status and no headers. A client reads
// the delay in the message. The near side of a link is given the whole error frame beside it.
func (t *turn) inStreamForm(err error, e *wire.Error) wire.Failure {
	if wire.IsOverLink(t.call.Header) {
		plain := *e
		plain.RetryAfter = askedDelay(err) // Where none was named, the near side chooses one.
		t.annotate(rawjson.Field(wire.LinkFailure, wire.ErrorFrame(&plain)))
	}
	if e.Code == wire.CodeRateLimit {
		return wire.Failure{Code: e.Code, Message: wire.WithRetryHint(e.Message, cmp.Or(e.RetryAfter, wire.DefaultRetryAfter))}
	}
	return wire.Failure{Code: e.Code, Message: e.Message}
}
