package kv

import (
	"context"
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
	view(func(table) error) error
	// update runs a transaction that will write about size bytes.
	update(size int64, do func(table) error) error
	// own returns a value that stays valid after its transaction.
	own(value []byte) []byte
	Close() error
}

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

func (l local) Get(_ context.Context, key string, fields ...string) ([][]byte, error) {
	values := make([][]byte, len(fields))
	err := l.view(func(t table) error {
		if !expired(t, key) {
			for i, field := range fields {
				values[i] = l.own(t.get(key, field))
			}
		}
		return nil
	})
	return values, err
}

func (l local) Walk(_ context.Context, key, node string, limit int) ([][]byte, error) {
	var records [][]byte
	err := l.view(func(t table) error {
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
	return records, err
}

func (l local) Apply(_ context.Context, key string, c Change) error {
	return l.update(c.Size(), func(t table) error {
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
	err := l.view(func(t table) error {
		for _, key := range t.keys() {
			if expired(t, key) {
				stale = append(stale, key)
			}
		}
		return nil
	})
	for ; len(stale) > 0 && err == nil && ctx.Err() == nil; stale = stale[min(perTransaction, len(stale)):] {
		err = l.update(0, func(t table) error { return dropExpired(t, stale[:min(perTransaction, len(stale))]) })
	}
	return err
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

func (l local) Ping(context.Context) error { return l.view(func(table) error { return nil }) }
