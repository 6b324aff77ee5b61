package state

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/statefuld/statefuld/state/internal/kv"
)

const (
	logLife      = time.Hour // after the run's end
	maxUnwritten = 1 << 20   // past this, the run waits for the store
	logEndField  = "end"     // the number of batches in a log that is whole
)

// maxKeptLogs bounds the bytes that all runs keep of what they have written, for
// their followers and to repair the store's copy.
const maxKeptLogs = 32 << 20

// errLogGone says that the store lacks a batch that it had acknowledged.
var errLogGone = errors.New("a part of the log is gone")

// A logWriter gathers a run's entries, so that a slow store takes them in fewer writes.
// The log is a hash of its own, whose fields 0, 1, 2… are batches of lines. A
// batch is written only if the one before it is there, so a log has no gaps.
type logWriter struct {
	logPlace
	store    *Store
	lifetime time.Duration // after its last write

	mu      sync.Mutex
	batches [][]byte      // They never change, since a reader may have seen them.
	kept    int           // Batches before this one are only in the store.
	pending []byte        // It will be the next batch.
	closed  bool          // The run has ended, and there will be no more entries.
	changed chan struct{} // It is closed and replaced when pending grows or the log is closed.

	flushing sync.Mutex
	written  int   // batches that the store is thought to have
	counted  int   // batches that have been written at least once
	charged  int64 // this log's part of process.logBytes
	broken   bool  // The store lost a batch that memory no longer has.
}

// append adds entries, and reports whether so much is unwritten that the run must wait.
func (w *logWriter) append(entries [][]byte) (full bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return false
	}
	for _, entry := range entries {
		w.pending = append(append(w.pending, entry...), '\n')
	}
	w.wakeFollowers()
	return len(w.pending) > maxUnwritten
}

func (w *logWriter) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	w.wakeFollowers()
}

func (w *logWriter) wakeFollowers() {
	close(w.changed)
	w.changed = make(chan struct{})
}

// flush writes all that has been appended. With last, it also marks the log as whole.
func (w *logWriter) flush(ctx context.Context, last bool) error {
	w.flushing.Lock()
	defer w.flushing.Unlock()
	// Earlier batches go first, so that an outage does not cut the log into many small ones.
	if err := w.writeBatches(ctx); err != nil {
		return err
	}
	w.mu.Lock()
	if len(w.pending) > 0 {
		w.batches, w.pending = append(w.batches, w.pending), nil
	}
	w.mu.Unlock()
	if err := w.writeBatches(ctx); err != nil || !last {
		return err
	}
	return w.write(ctx, kv.Pair{Field: logEndField, Value: []byte(strconv.Itoa(w.written))})
}

func (w *logWriter) writeBatches(ctx context.Context) error {
	for w.written < len(w.batches) {
		var pairs []kv.Pair
		for i, size := w.written, 0; i < len(w.batches) && size < maxUnwritten && len(pairs) < 512; i++ {
			pairs = append(pairs, kv.Pair{Field: strconv.Itoa(i), Value: w.encrypt(batchName(w.node, i), w.batches[i])})
			size += len(w.batches[i])
		}
		if err := w.write(ctx, pairs...); err != nil {
			return err
		}
		w.written += len(pairs)
	}
	for ; w.counted < w.written; w.counted++ {
		size := int64(len(w.batches[w.counted]))
		w.charged += size
		w.store.process.logBytes.Add(size)
	}
	if w.store.process.logBytes.Load() > maxKeptLogs {
		w.forgetWritten()
	}
	return nil
}

// write sets fields and renews the log's life, if the store has all that was written before.
func (w *logWriter) write(ctx context.Context, pairs ...kv.Pair) error {
	if w.broken {
		return nil
	}
	c := kv.Change{Set: pairs, TTL: w.life()}
	if w.written > 0 {
		c.If = []kv.Guard{kv.Present(strconv.Itoa(w.written - 1))}
	} else {
		c.Set = append(c.Set, kv.Pair{Field: ownerField, Value: []byte(w.store.process.id)})
	}
	err := w.store.apply(ctx, w.key, c)
	if conflictOf(err) != "" {
		return errLogGone
	}
	return err
}

// note sets fields beside the batches. Even with none, it keeps a silent run's log from expiring.
func (w *logWriter) note(ctx context.Context, pairs ...kv.Pair) error {
	w.flushing.Lock()
	defer w.flushing.Unlock()
	return w.write(ctx, pairs...)
}

func (w *logWriter) unwritten() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return int64(len(w.pending))
}

// rewind answers errLogGone: the next flush writes again all that memory has. If
// that is not enough, the log is given up, and is never marked as whole.
func (w *logWriter) rewind(ctx context.Context) error {
	w.flushing.Lock()
	defer w.flushing.Unlock()
	w.written = w.kept
	err := w.write(ctx)
	if errors.Is(err, errLogGone) {
		w.broken = true
		return nil
	}
	return err
}

func (w *logWriter) forgetWritten() {
	w.mu.Lock()
	clear(w.batches[w.kept:w.written])
	w.kept = w.written
	w.mu.Unlock()
	w.refund()
}

// refund returns the log's part of the budget. The caller holds w.flushing.
func (w *logWriter) refund() {
	w.store.process.logBytes.Add(-w.charged)
	w.charged = 0
}

// release is for when nothing more will be written. Followers can still read the log.
func (w *logWriter) release() {
	w.close()
	w.flushing.Lock()
	defer w.flushing.Unlock()
	w.refund()
}

func (w *logWriter) life() time.Duration { return min(w.lifetime, w.store.opts.Retention) }
