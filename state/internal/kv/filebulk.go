package kv

import (
	"context"
	"errors"
	"iter"

	bolt "go.etcd.io/bbolt"
)

// A bulkWriter fills a new file that nobody else uses yet. It commits at each
// compactStep, so that it holds no more than that in memory.
type bulkWriter struct {
	db      *bolt.DB
	tx      *bolt.Tx
	table   buckets
	pending int
}

func createBulk(path string) (*bulkWriter, error) {
	db, err := bolt.Open(path, fileMode, &bolt.Options{Timeout: lockTimeout})
	if err != nil {
		return nil, err
	}
	db.AllocSize = 0 // By default, the file would end in up to 16 MiB that hold nothing.
	w := &bulkWriter{db: db}
	if err := w.begin(); err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

func (w *bulkWriter) begin() (err error) {
	if w.tx, err = w.db.Begin(true); err != nil {
		return err
	}
	root, err := w.tx.CreateBucketIfNotExists(formatBucket)
	if err != nil {
		return err
	}
	root.FillPercent = 1
	w.table, w.pending = buckets{root}, 0
	return nil
}

// addHash takes the value of the hash's expiresField, or nil if it has none.
func (w *bulkWriter) addHash(ctx context.Context, key string, fields iter.Seq[Pair], deadline []byte) error {
	for p := range fields {
		if err := w.set(ctx, key, p); err != nil {
			return err
		}
	}
	if deadline == nil {
		return nil
	}
	return w.set(ctx, key, Pair{expiresField, deadline})
}

func (w *bulkWriter) set(ctx context.Context, key string, p Pair) error {
	const overhead = 256 // about what bbolt holds in memory for a field, however small
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := w.table.set(key, p.Field, p.Value); err != nil {
		return err
	}
	w.table.root.Bucket([]byte(key)).FillPercent = 1
	if w.pending += len(p.Value) + overhead; w.pending < compactStep {
		return nil
	}
	if err := w.tx.Commit(); err != nil {
		return err
	}
	return w.begin()
}

// close discards what has not been committed.
func (w *bulkWriter) close() error {
	if w.tx != nil {
		_ = w.tx.Rollback() // It fails only on a transaction that has ended.
	}
	return w.db.Close()
}
