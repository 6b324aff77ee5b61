package kv

import (
	"context"
	"errors"
	"iter"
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
	// fields yields the names of a hash's fields in order, from start on.
	fields(key, start string) iter.Seq[string]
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
	spare int64 // room that must be left over after it
	frees bool  // whether it must work on a full store, as deleting must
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
	size := c.Size()
	err := l.apply(ctx, key, c, demand{size: size, frees: size == 0 || c.Drop})
	if errors.Is(err, ErrFull) && l.isRemoval(ctx, key, c) {
		return l.apply(ctx, key, c, demand{size: size, frees: true})
	}
	return err
}

// isRemoval reports whether a change deletes or shortens a value, and adds next
// to nothing. apply.lua has the same rule.
func (l local) isRemoval(ctx context.Context, key string, c Change) bool {
	const allowance = 256 // a removal may leave a note of itself
	growth, frees := 0, false
	err := l.view(ctx, func(t table) error {
		for _, p := range c.Set {
			added := len(p.Value) - len(t.get(key, p.Field))
			growth, frees = growth+added, frees || added < 0
		}
		for _, field := range c.Delete {
			freed := len(t.get(key, field))
			growth, frees = growth-freed, frees || freed > 0
		}
		return nil
	})
	return err == nil && frees && growth <= allowance
}

func (l local) apply(ctx context.Context, key string, c Change, d demand) error {
	return l.update(ctx, d, func(t table) error {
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
	if c.Merge {
		c = withoutOverwrites(t, key, c)
	}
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

// withoutOverwrites takes from a change what [Change.Merge] forbids.
func withoutOverwrites(t table, key string, c Change) Change {
	c.Set = slices.DeleteFunc(slices.Clone(c.Set), func(p Pair) bool { return t.get(key, p.Field) != nil })
	if lifeOf(t, key) > c.TTL {
		c.TTL = 0
	}
	return c
}

func (l local) Ping(ctx context.Context) error { return l.ping(ctx) }
