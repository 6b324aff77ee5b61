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

	"github.com/statefuld/statefuld/internal/failure"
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
	_, upstreamFailed := errors.AsType[*failure.Upstream](err)
	switch {
	case upstreamFailed:
	case errors.Is(err, state.ErrUnavailable):
		// This comes before errUndelivered, because a background run delivers its events to the store.
		err = resource.Explain(err, "", "")
	case errors.Is(err, context.Canceled) || errors.Is(err, errUndelivered) || errors.Is(err, state.ErrEnded):
		return wire.Errorf(statusClientGone, wire.Cancelled, "The turn was cancelled."), wire.Cancelled
	}
	return t.Advise.Explain(err), usual
}

// refuse ends a turn that has sent nothing, and returns the error to send in its place.
func (t *turn) refuse(err error) error {
	e, outcome := t.explain(err, "refused")
	t.close(outcome, e)
	return e
}

// fail ends a turn that has a stream. It returns the error to send in place of
// that stream, or nil if the stream itself has told of the failure.
func (t *turn) fail(ctx context.Context, err error) error {
	e, outcome := t.explain(err, wire.Failed)
	if !t.failsInStream(e) {
		t.close(outcome, e)
		return e
	}
	if e.Code == wire.CodeRateLimit {
		e.Message = withRetryHint(e.Message, e.RetryAfter)
	}
	t.out.stream.Fail(e.Code, e.Message)
	end := t.out.ending()
	if t.request.Background {
		// If the store fails too, readers will find that the run's lease has lapsed.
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
	return t.out.started || t.streaming && e.Code == wire.CodeOverflow || t.call.Socket != nil && limited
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
