package codex

import (
	"context"
	"fmt"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

// Codex decides from the form of a failure whether to retry, and its choices do
// not fit other providers than OpenAI. So statefuld decides, and sends one of two
// failed responses: one that stops Codex, or one that makes it wait and retry.

const (
	// A request waits this long at a draining server before Codex is told to
	// retry. The first wait is short, because behind a balancer the next try may
	// reach another replica. With Codex's retries, they outlast a drain of two minutes.
	firstHold, laterHold = time.Second, 20 * time.Second

	// restartDelay gives the next process time to start listening.
	restartDelay = 3 * time.Second
)

// A Try is one request of a thread, which may be the retry of an earlier one.
type Try struct {
	Threads *Threads
	Thread  Key
	Began   time.Time
	// Prewarm requests leave the count of failures alone. Codex may send one between
	// two retries, and goes on counting.
	Prewarm bool
}

// Settle starts the thread's count of failures afresh, once Codex will not retry.
func (t Try) Settle() {
	if !t.Prewarm {
		t.Threads.forget(t.Thread)
	}
}

// Failure returns what Codex is told of an error. asked is the wait that the failure
// itself names, or 0. isLasting says that a retry would only fail again.
func (t Try) Failure(e *wire.Error, asked time.Duration, isLasting bool) wire.Failure {
	switch {
	case e.Code == wire.CodeOverflow: // Codex stops, and compacts before its next turn.
		t.Settle()
		return wire.Failure{Code: e.Code, Message: e.Message}
	case isLasting || asked > maxDelay:
		return t.stop(e.Message + whenToReturn(asked))
	}
	failures := 1
	if !t.Prewarm {
		failures = t.Threads.failed(t.Thread, t.Began)
	}
	delay, retry := retryDelay(failures, asked)
	if !retry {
		return t.stop(fmt.Sprintf("%s (statefuld: this request has failed %d times in a row. Send a message to try again.)", e.Message, failures))
	}
	return wire.Failure{Code: wire.CodeRateLimit, Message: wire.WithRetryHint(e.Message, delay)}
}

func (t Try) stop(message string) wire.Failure {
	t.Settle()
	return wire.Failure{Code: CodeStop, Message: message}
}

// whenToReturn tells a person when a wait will be over, or is "" if there is none.
func whenToReturn(wait time.Duration) string {
	if wait <= 0 {
		return ""
	}
	return fmt.Sprintf(" (Try again at %s.)", time.Now().Add(wait).Round(time.Second).Format("2006-01-02 15:04:05 MST"))
}

// AnsweredNothing notes an empty answer, and reports whether Codex should ask
// again. It should not after the second in a row, or it might never stop.
func (t Try) AnsweredNothing() (askAgain bool) {
	return t.Threads.update(t.Thread, t.Began, func(tr *trouble) { *tr = trouble{wasEmpty: !tr.wasEmpty} }).wasEmpty
}

// AwaitRestart holds a request that came to a draining server, and returns the failure
// that sends it to the next one. Refused at once, Codex would spend its retries in
// seven seconds, and then move the thread to HTTP for good.
func (t Try) AwaitRestart(ctx context.Context, drained <-chan struct{}) error {
	hold := laterHold
	if !t.Threads.hasFailed(t.Thread, t.Began) {
		hold = firstHold
	}
	e := wire.ShuttingDown()
	select {
	case <-time.After(hold):
	case <-drained:
		e.RetryAfter = restartDelay
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return e
}
