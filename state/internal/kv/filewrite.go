package kv

import (
	"context"
	"errors"
	"slices"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// A batch takes no more writes once it has this many, or this many bytes.
const (
	maxBatchWrites = 512
	maxBatchBytes  = 4 << 20
)

// A queuedWrite is a call of update that waits for the writer.
type queuedWrite struct {
	demand
	do        func(table) error
	abandoned func() bool // whether the caller has stopped waiting
	done      chan error
}

// update hands a write to the writer. If ctx ends during the commit, the write
// may land all the same, like one whose reply from Redis is lost.
func (f *file) update(ctx context.Context, d demand, do func(table) error) error {
	w := &queuedWrite{demand: d, do: do, abandoned: func() bool { return ctx.Err() != nil }, done: make(chan error, 1)}
	select {
	case f.writes <- w:
		return f.await(ctx, w.done)
	case <-ctx.Done():
		return f.gaveUp(ctx)
	case <-f.alive.Done():
		return context.Cause(f.alive)
	}
}

func (f *file) runWriter() {
	defer close(f.writerDone)
	for {
		select {
		case first := <-f.writes:
			f.settle(f.gather(first))
		case <-f.alive.Done():
			return
		}
	}
}

// gather adds the writes that came during the last commit. It never waits for more.
func (f *file) gather(first *queuedWrite) []*queuedWrite {
	batch, size := []*queuedWrite{first}, first.size
	for len(batch) < maxBatchWrites && size < maxBatchBytes {
		select {
		case w := <-f.writes:
			batch, size = append(batch, w), size+w.size
		default:
			return batch
		}
	}
	return batch
}

// settle commits a batch and answers its callers. A batch that fails is tried
// again in halves, so that a write fails only if it would have failed alone.
func (f *file) settle(batch []*queuedWrite) {
	batch = slices.DeleteFunc(batch, func(w *queuedWrite) bool { return w.abandoned() })
	if len(batch) == 0 {
		return
	}
	results, err := f.commit(batch)
	switch {
	case err == nil:
		for i, w := range batch {
			w.done <- results[i]
		}
	case len(batch) == 1:
		f.probeSize.Store(min(max(batch[0].size, 1), maxProbe))
		batch[0].done <- err
	default:
		f.settle(batch[:len(batch)/2])
		f.settle(batch[len(batch)/2:])
	}
}

// commit runs a batch in one transaction. Each result is nil or a *Conflict.
func (f *file) commit(batch []*queuedWrite) (results []error, err error) {
	tx, err := f.beginWrite()
	if err != nil {
		return nil, err
	}
	defer tx.Rollback() //nolint:errcheck // it fails only on a transaction that has ended
	results = make([]error, len(batch))
	var accepted []demand
	for i, w := range batch {
		results[i] = f.run(tx, w.do)
		if results[i] == nil {
			accepted = append(accepted, w.demand)
		} else if _, isConflict := errors.AsType[*Conflict](results[i]); !isConflict {
			return nil, results[i]
		}
	}
	if len(accepted) == 0 {
		return results, nil
	}
	if err := f.makeRoom(tx, accepted); err != nil {
		return nil, f.named(markFull(err))
	}
	return results, f.flush(tx)
}

func (f *file) beginWrite() (*bolt.Tx, error) {
	if err := f.checkPath(); err != nil {
		return nil, err
	}
	tx, err := f.begin(true)
	if !errors.Is(err, bolterrors.ErrInvalidMapping) && !errors.Is(err, bolterrors.ErrDatabaseNotOpen) {
		return tx, err
	}
	// bbolt failed to map the file as it grew, and recovers only by opening it again.
	if err := errors.Join(f.db.Load().Close(), guarded(f.openBolt)); err != nil {
		return nil, f.named(err)
	}
	return f.begin(true)
}

// flush commits a transaction, and checks that it went to the file that a restart would open.
func (f *file) flush(tx *bolt.Tx) error {
	id := int64(tx.ID())
	f.attempted.Store(id)
	err := guarded(tx.Commit)
	if err == nil {
		f.committed.Store(id)
		return f.checkPath()
	}
	if errors.Is(err, errDamaged) {
		_ = f.checkPath() // if the file was cut, this records the better cause first
		return f.abandon(err)
	}
	return f.named(markFull(err))
}
