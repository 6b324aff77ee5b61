package kv

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"
)

// expiresField holds a local hash's deadline, in Unix milliseconds.
const expiresField = "expires"

// A table is one transaction's view of a local store: plain maps of bytes.
type table interface {
	// get returns a value that is valid until the transaction ends, or nil.
	get(key, field string) []byte
	set(key, field string, value []byte) error
	delete(key, field string) error
	drop(key string) error
	keys() []string
}

// An engine runs transactions.
type engine interface {
	// view runs a transaction that only reads. After an error, do may still be running.
	view(ctx context.Context, do func(table) error) error
	// update runs a transaction that writes. It may call do again after undoing
	// its work. When do returns a *Conflict, what it has changed may be kept.
	update(ctx context.Context, d demand, do func(table) error) error
	// ping fails while the engine cannot take writes.
	ping(ctx context.Context) error
	// own returns a value that stays valid after its transaction.
	own(value []byte) []byte
	Close() error
}

// A demand is what a write asks of an engine's space.
type demand struct {
	size  int64 // about how many bytes it writes
	frees bool  // whether it must work on a full store, as deleting must
}

func demandOf(c Change) demand {
	size := c.Size()
	return demand{size: size, frees: size == 0 || c.Drop || len(c.Delete) > 0}
}

// After a write is refused, a store counts as full until it has room for one of
// that size, within these bounds. The upper one keeps a single huge write from
// closing the store to all the small ones.
const (
	minProbe = 32 << 10
	maxProbe = 1 << 20
)

// local gives an engine the meaning that Redis gives a hash.
type local struct{ engine }

func number(value []byte) int64 {
	n, _ := strconv.ParseInt(string(value), 10, 64) // an absent one is zero
	return n
}

func expired(t table, key string) bool {
	deadline := number(t.get(key, expiresField))
	return deadline != 0 && deadline <= time.Now().UnixMilli()
}

func (l local) Get(ctx context.Context, key string, fields ...string) ([][]byte, error) {
	values := make([][]byte, len(fields))
	err := l.view(ctx, func(t table) error {
		if !expired(t, key) {
			for i, field := range fields {
				values[i] = l.own(t.get(key, field))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return values, nil
}

func (l local) Walk(ctx context.Context, key, node string, limit int) ([][]byte, error) {
	var records [][]byte
	err := l.view(ctx, func(t table) error {
		if expired(t, key) {
			return nil
		}
		for size := 0; len(records) < limit && size < WalkBytes && node != NoLink; {
			record := t.get(key, RecordPrefix+node)
			if len(record) < LinkEnd {
				break
			}
			records, size, node = append(records, l.own(record)), size+len(record), string(record[LinkStart:LinkEnd])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

func (l local) Apply(ctx context.Context, key string, c Change) error {
	return l.update(ctx, demandOf(c), func(t table) error {
		if expired(t, key) {
			if err := t.drop(key); err != nil {
				return err
			}
		}
		for _, guard := range c.If {
			if !guard.holds(t.get(key, guard.Field)) {
				return &Conflict{guard.Field}
			}
		}
		return write(t, key, c)
	})
}

func write(t table, key string, c Change) error {
	pairs := slices.Clip(c.Set)
	for _, counter := range c.Add {
		n := number(t.get(key, counter.Field)) + counter.N
		c.Drop = c.Drop || counter.N < 0 && n <= 0
		pairs = append(pairs, Pair{counter.Field, strconv.AppendInt(nil, n, 10)})
	}
	if c.Drop {
		return t.drop(key)
	}
	if c.TTL > 0 {
		pairs = append(pairs, Pair{expiresField, strconv.AppendInt(nil, time.Now().Add(c.TTL).UnixMilli(), 10)})
	}
	for _, p := range pairs {
		if err := t.set(key, p.Field, p.Value); err != nil {
			return err
		}
	}
	for _, field := range c.Delete {
		if err := t.delete(key, field); err != nil {
			return err
		}
	}
	return nil
}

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

func (l local) Ping(ctx context.Context) error { return l.ping(ctx) }
