package disk

import (
	"context"
	"time"

	"github.com/gofrs/flock"
)

const lockRetry = 5 * time.Millisecond

// Lock waits for its turn at a lock file, which it makes if need be. The lock
// holds until unlock is called or the process ends.
func Lock(ctx context.Context, path string, wait time.Duration) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}
