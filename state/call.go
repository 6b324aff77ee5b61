package state

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/statefuld/statefuld/state/internal/kv"
)

const (
	callTimeout    = 2 * time.Second
	bytesPerSecond = 8 << 20 // a call gets more time for a large record
)

// call bounds one call to the back end that moves about size bytes, and takes
// note if it fails.
func (s *Store) call(ctx context.Context, size int64, do func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, callTimeout+time.Duration(size)*(time.Second/bytesPerSecond))
	defer cancel()
	err := do(bounded)
	switch {
	case err == nil || conflictOf(err) != "":
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	s.noteFailure(err)
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

func (s *Store) get(ctx context.Context, key string, size int64, fields ...string) (values [][]byte, err error) {
	err = s.call(ctx, size, func(ctx context.Context) error {
		values, err = s.backend.Get(ctx, key, fields...)
		return err
	})
	return values, err
}

func (s *Store) apply(ctx context.Context, key string, c kv.Change) error {
	return s.call(ctx, c.Size(), func(ctx context.Context) error { return s.backend.Apply(ctx, key, c) })
}

// conflictOf returns the field whose guard failed, or "" for any other outcome.
func conflictOf(err error) string {
	if conflict, ok := errors.AsType[*kv.Conflict](err); ok {
		return conflict.Field
	}
	return ""
}

// isOutage reports whether the store failed a call, so that a later one may succeed.
func isOutage(err error) bool {
	return errors.Is(err, ErrUnavailable) && !errors.Is(err, errUnreadable)
}

// isAway reports whether the store failed a call for any reason but being full.
// A write may then have been made all the same, and reads are likely to fail too.
func isAway(err error) bool { return isOutage(err) && !errors.Is(err, kv.ErrFull) }
