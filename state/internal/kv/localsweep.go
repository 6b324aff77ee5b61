package kv

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// Sweep drops a few hashes in each transaction, so that turns are not kept waiting.
func (l local) Sweep(ctx context.Context) error {
	const perTransaction = 64
	var stale []string
	err := l.view(ctx, func(t table) error {
		for _, key := range t.keys() {
			if expired(t, key) {
				stale = append(stale, key)
			}
		}
		return nil
	})
	if err != nil {
		return unlessStopped(ctx, err)
	}
	for keys := range slices.Chunk(stale, perTransaction) {
		err = cmp.Or(err, l.sweepKeys(ctx, keys)) // one failure must not keep the rest from being freed
	}
	return unlessStopped(ctx, err)
}

// unlessStopped drops the error of a sweep that was told to stop.
func unlessStopped(ctx context.Context, err error) error {
	if errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

// sweepKeys drops those of keys that have expired. A full file may have too few
// free pages to drop them together; then each half frees pages for the next.
func (l local) sweepKeys(ctx context.Context, keys []string) error {
	err := l.update(ctx, demand{frees: true}, func(t table) error { return dropExpired(t, keys) })
	if !errors.Is(err, ErrFull) || len(keys) == 1 {
		return err
	}
	half := len(keys) / 2
	return cmp.Or(l.sweepKeys(ctx, keys[:half]), l.sweepKeys(ctx, keys[half:]))
}

func dropExpired(t table, keys []string) error {
	for _, key := range keys {
		if expired(t, key) { // it may have been written anew since we looked
			if err := t.drop(key); err != nil {
				return err
			}
		}
	}
	return nil
}
