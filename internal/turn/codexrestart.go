package turn

import (
	"context"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

const (
	// A turn of Codex's waits this long at a draining server before it is told to
	// retry. The first wait is short, because behind a balancer the next try may
	// reach another replica. With Codex's retries, they outlast a drain of two minutes.
	firstHold, laterHold = time.Second, 20 * time.Second

	// restartDelay gives the next process time to start listening.
	restartDelay = 3 * time.Second
)

// awaitRestart holds a turn that came to a draining server, and returns the failure
// that sends it to the next one. Refused at once, Codex would spend its retries in
// seven seconds, and then move the thread to HTTP for good.
func (t *turn) awaitRestart(ctx context.Context) error {
	hold := laterHold
	if !t.threads.HasFailed(t.threadKey(), t.began) {
		hold = firstHold
	}
	e := wire.ShuttingDown()
	select {
	case <-time.After(hold):
	case <-t.call.Drained:
		e.RetryAfter = restartDelay
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return e
}
