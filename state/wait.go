package state

import (
	"context"
	mathrand "math/rand/v2"
	"time"
)

// pause waits for d, unless ctx ends first.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// every calls do at each interval until ctx ends.
func every(ctx context.Context, interval time.Duration, do func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			do()
		}
	}
}

// paced returns how often each of n workers may do something, if all of them
// together may do it once in each gap, and none more often than shortest.
func paced(shortest, gap time.Duration, n int64) time.Duration {
	return max(shortest, gap*time.Duration(n))
}

const retryInterval = 250 * time.Millisecond

// longestOutage is how long a run or a follower waits for the store.
const longestOutage = 2 * time.Minute

// saveDeadline is when a response whose client is waiting gives up on the store. It is
// within the life of a lease, so that a turn still holds its conversation.
func saveDeadline() time.Time { return time.Now().Add(leaseLife / 2) }

// outlast repeats try while the store is away, until the deadline or the end of
// ctx. It always tries once, and returns the last try's error.
func outlast(ctx context.Context, deadline time.Time, try func() error) error {
	for {
		err := try()
		if !isOutage(err) || time.Now().After(deadline) || pause(ctx, retryInterval) != nil {
			return err
		}
	}
}

// A backoff spaces out the tries of one who keeps losing a race to other replicas.
type backoff struct {
	ceiling  time.Duration
	deadline time.Time
}

func newBackoff() *backoff {
	return &backoff{ceiling: time.Millisecond, deadline: time.Now().Add(contentionLimit)}
}

func (b *backoff) wait(ctx context.Context) error {
	const longest = 32 * time.Millisecond
	if time.Now().After(b.deadline) {
		return errContended
	}
	d := mathrand.N(b.ceiling)
	b.ceiling = min(2*b.ceiling, longest)
	return pause(ctx, d)
}
