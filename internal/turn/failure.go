package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/resource"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
)

var (
	errInterrupted = errors.New("interrupted by the client")
	errUndelivered = errors.New("cannot deliver events")
)

// statusClientGone is never seen by a client. It is nginx's number for this.
const statusClientGone = 499

// explain returns the client's error, and the outcome to report in place of the usual one.
func explain(err error, usual string) (e *wire.Error, outcome string) {
	switch {
	case errors.Is(err, state.ErrUnavailable): // a background run's log may be what failed
		return wire.AsError(resource.Explain(err, "", "")), usual
	case errors.Is(err, context.Canceled) || errors.Is(err, errUndelivered) || errors.Is(err, state.ErrEnded):
		return wire.Errorf(statusClientGone, wire.Cancelled, "The turn was cancelled."), wire.Cancelled
	}
	return wire.AsError(err), usual
}

// refuse ends a turn that has sent nothing, and returns the error to send in its place.
func (t *turn) refuse(err error) error {
	if t.draft != nil {
		t.draft.Close()
	}
	e, outcome := explain(err, "refused")
	t.report(outcome, e)
	return e
}

// fail ends a turn that has a stream: in that stream if it has begun, or if
// clients act on the failure only there.
func (t *turn) fail(ctx context.Context, err error) error {
	e, outcome := explain(err, wire.Failed)
	limited := e.Code == wire.CodeRateLimit || e.Status == http.StatusTooManyRequests
	if !t.out.started && (!t.streaming || e.Code != wire.CodeOverflow) && (t.call.Socket == nil || !limited) {
		t.draft.Close()
		t.report(outcome, e)
		return e
	}
	if e.Code == wire.CodeRateLimit {
		e.Message = withRetryHint(e.Message, e.RetryAfter)
	}
	t.out.stream.Fail(e.Code, e.Message)
	if t.request.Background {
		// If this fails too, readers find the run lost, or ended in another way.
		_ = t.draft.Fail(ctx, t.record(t.out.stream.Result(time.Now()).Outcome).Response)
	}
	t.draft.Close()
	t.report(outcome, e)
	if !t.request.Background {
		_ = t.out.send(t.out.stream.Terminal(time.Now())) // nobody is left to tell if this fails
	}
	return nil
}

// failureOf returns the failure that a stream has ended with, if any.
func (t *turn) failureOf(result delta.Result) error {
	if result.Status != wire.Failed {
		return nil
	}
	status := http.StatusBadGateway
	switch result.Code {
	case wire.CodeOverflow:
		status = http.StatusBadRequest
	case wire.CodeRateLimit, wire.CodeQuota:
		status = http.StatusTooManyRequests
	}
	return &wire.Error{Status: status, Code: t.Upstream.Scrub(result.Code), Message: t.Upstream.Scrub(result.Message)}
}

var retryHint = regexp.MustCompile(`(?i)try again in\s*[\d.]+\s*(ms|s)`)

// withRetryHint says how long to wait, in the words that clients look for. An
// event has no headers.
func withRetryHint(message string, delay time.Duration) string {
	const guess = 3 * time.Second // where the upstream names no delay
	if delay == 0 && retryHint.MatchString(message) {
		return message
	}
	return fmt.Sprintf("%s (Please try again in %ss.)", message, strconv.FormatFloat(cmp.Or(delay, guess).Seconds(), 'f', -1, 64))
}
