package kv

import (
	"context"
	"iter"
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

func (l local) Ping(ctx context.Context) error { return l.ping(ctx) }
