package turn

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/resource"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
)

var (
	errInterrupted = errors.New("interrupted by the client")
	errUndelivered = errors.New("cannot deliver events")
)

// statusClientGone is nginx's status for a client that left. It only ever reaches the log.
const statusClientGone = 499

// explain returns the client's error for whatever ended a turn, and the outcome
// to report. That is the usual one, unless the turn was cancelled.
func (t *turn) explain(err error, usual string) (e *wire.Error, outcome string) {
	f, upstreamFailed := errors.AsType[*failure.Upstream](err)
	switch {
	case upstreamFailed:
		t.upstreamFailure = f
	case errors.Is(err, state.ErrUnavailable):
		// This comes before errUndelivered, because a background run delivers its events to the store.
		err = resource.Explain(err, "", "")
	case errors.Is(err, context.Canceled) || errors.Is(err, errUndelivered) || errors.Is(err, state.ErrEnded):
		return wire.Errorf(statusClientGone, wire.Cancelled, "The turn was cancelled."), wire.Cancelled
	}
	e = t.Advise.Explain(err)
	e.RetryAfter = cmp.Or(askedDelay(err), e.RetryAfter)
	return e, usual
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
	t.sendFailure(t.codexFailure(err, e))
	return nil
}

// fail ends a turn that has a stream. It returns the error to send in place of
// that stream, or nil if the stream itself has told of the failure.
func (t *turn) fail(ctx context.Context, err error) error {
	e, outcome := t.explain(err, wire.Failed)
	if t.needsCodexForm(e) {
		t.close(outcome, e)
		t.sendFailure(t.codexFailure(err, e))
		return nil
	}
	if !t.failsInStream(e) {
		t.close(outcome, e)
		return e
	}
	if e.Code == wire.CodeRateLimit {
		e.Message = withRetryHint(e.Message, cmp.Or(e.RetryAfter, wire.DefaultRetryAfter))
	}
	t.out.stream.Fail(e.Code, e.Message)
	end := t.out.ending()
	if t.request.Background {
		// Fail waits through a short outage. If the store stays away, readers will find that the run's lease has lapsed.
		_ = t.draft.Fail(ctx, t.record(end.Outcome).Response)
		t.close(outcome, e)
		return nil
	}
	t.close(outcome, e)
	t.out.sendTerminal(end.at)
	return nil
}

// failsInStream reports whether a failure goes to the client as response.failed.
// It must once the stream has begun. Before that it does only where clients would
// not act on a status or an error frame: an overflow, and a limit on a socket.
func (t *turn) failsInStream(e *wire.Error) bool {
	limited := e.Code == wire.CodeRateLimit || e.Status == http.StatusTooManyRequests
	return t.out.started || t.streaming && e.Code == wire.CodeOverflow || t.call.Socket != nil && limited && !t.isBudgetRefusal(e)
}

// isBudgetRefusal reports whether the key's budget was found spent before the client had a stream.
func (t *turn) isBudgetRefusal(e *wire.Error) bool {
	return e.Code == wire.CodeBudget && (t.out == nil || !t.out.started)
}

// openBareStream gives a stream to a turn that was refused before it had one.
func (t *turn) openBareStream() {
	identity := new(wire.Request).Identity(wire.NewID(wire.Unstored).String(), t.began)
	t.out = newOutlet(delta.Options{Response: rawjson.AppendMerged(nil, identity, wire.Settings(nil))})
	t.out.deliver = t.call.Send
}

// sendFailure ends the stream with response.failed.
func (t *turn) sendFailure(f wire.Failure) {
	t.out.stream.Fail(f.Code, f.Message)
	t.out.sendTerminal(time.Now())
}
