package state

import (
	"context"
	mathrand "math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/statefuld/statefuld/state/internal/kv"
)

// fenceField holds a number that each write of a migration expects, and raises by a random amount.
const fenceField = "migrating"

// A fence orders the writes of one migration to one hash. A write is made only if the one before it is still the
// last. So a migration stops when another has taken over, the hash was dropped, or Redis has lost one of its writes.
type fence struct {
	store *Store
	key   string
	count int64 // as it was last read or written; zero if the field is absent
}

// take makes the fence ours for the next write, whoever has it now.
func (f *fence) take(ctx context.Context) (err error) {
	f.count, err = f.read(ctx)
	return err
}

// await takes the fence once it is free, or has stood still for so long that its process has probably ended.
func (f *fence) await(ctx context.Context) error {
	patience := leaseLife / 5
	for retries, movedAt, ours := newBackoff(), time.Now(), f.count; ; {
		count, err := f.read(ctx)
		if err != nil {
			return err
		}
		if count != f.count {
			f.count, movedAt = count, time.Now()
		}
		if count == 0 || count == ours || time.Since(movedAt) > patience {
			return nil
		}
		if err := retries.wait(ctx); err != nil {
			return err
		}
	}
}

func (f *fence) read(ctx context.Context) (int64, error) {
	values, err := f.store.get(ctx, f.key, 0, fenceField)
	if err != nil {
		return 0, err
	}
	count, _ := strconv.ParseInt(string(values[0]), 10, 64) // An absent counter is zero.
	return count, nil
}

func (f *fence) stands() kv.Guard {
	if f.count == 0 {
		return kv.Absent(fenceField)
	}
	return kv.Equal(fenceField, strconv.AppendInt(nil, f.count, 10))
}

// write makes a change, also in a full Redis. An empty change confirms that all the earlier ones stand.
func (f *fence) write(ctx context.Context, c kv.Change) error {
	step := 1 + mathrand.Int64N(1<<32)
	c.If, c.Add = slices.Concat([]kv.Guard{f.stands()}, c.If), slices.Concat(c.Add, []kv.Counter{{Field: fenceField, N: step}})
	c.Overdraw = true
	err := f.store.apply(ctx, f.key, c)
	if conflictOf(err) == fenceField { // It may be our own first try, whose reply was lost.
		if count, _ := f.read(ctx); count == f.count+step {
			err = nil
		}
	}
	if err == nil {
		f.count += step
	}
	return err
}

// remove frees the fence, if it is still ours.
func (f *fence) remove(ctx context.Context) error {
	return withoutConflict(f.store.apply(ctx, f.key, kv.Change{If: []kv.Guard{f.stands()}, Delete: []string{fenceField}}))
}

// withoutConflict is for a change that is not needed if its guards fail.
func withoutConflict(err error) error {
	if conflictOf(err) != "" {
		return nil
	}
	return err
}
