package state

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

const (
	logLife      = time.Hour // after the run's end
	maxUnwritten = 1 << 20   // past this, the run waits for the store
	fastestPoll  = 10 * time.Millisecond
	slowestPoll  = 200 * time.Millisecond
)

// A run's log is a hash of its own, whose fields 0, 1, 2… are batches of lines.
func logKey(key string, id wire.ID) string { return key + ":log:" + id.Node }

// A logWriter gathers entries, so that a slow store takes them in fewer writes.
type logWriter struct {
	store *Store
	key   string

	mu      sync.Mutex
	pending []byte

	flushing sync.Mutex
	batch    []byte // being written; a reader may have seen it, so a retry must not change it
	written  int
}

func (w *logWriter) append(ctx context.Context, entries [][]byte) error {
	w.mu.Lock()
	for _, entry := range entries {
		w.pending = append(append(w.pending, entry...), '\n')
	}
	full := len(w.pending) > maxUnwritten
	w.mu.Unlock()
	if full {
		return w.flush(ctx)
	}
	return nil
}

func (w *logWriter) flush(ctx context.Context) error {
	w.flushing.Lock()
	defer w.flushing.Unlock()
	if err := w.writeBatch(ctx); err != nil {
		return err
	}
	w.mu.Lock()
	w.batch, w.pending = w.pending, nil
	w.mu.Unlock()
	return w.writeBatch(ctx)
}

func (w *logWriter) writeBatch(ctx context.Context) error {
	if len(w.batch) == 0 {
		return nil
	}
	c := kv.Change{Set: []kv.Pair{{Field: strconv.Itoa(w.written), Value: w.batch}}, TTL: w.life()}
	if w.written > 0 {
		c.If = []kv.Guard{kv.Present("0")} // a deleted log stays deleted
	}
	if err := w.store.apply(ctx, w.key, c); err != nil && conflictOf(err) == "" {
		return err
	}
	w.batch = nil
	w.written++
	return nil
}

func (w *logWriter) renew(ctx context.Context) {
	_ = w.store.apply(ctx, w.key, kv.Change{If: []kv.Guard{kv.Present("0")}, TTL: w.life()}) // there are many more renewals
}

func (w *logWriter) life() time.Duration { return min(logLife, w.store.opts.Retention) }

// Follow gives the log of a background run to each, in order and from the start,
// and returns when the run has ended and all of the log is given. each is also
// called with no entries while it waits. An expired log is [ErrNotFound].
func (s *Store) Follow(ctx context.Context, tenant, id string, each func(entries [][]byte) error) error {
	next, wait := 0, fastestPoll
	for {
		// The head comes first: a run's log is whole before its head says that it ended.
		f, err := s.find(ctx, tenant, id)
		if err != nil {
			return err
		}
		read, err := s.readLog(ctx, f, next, each)
		switch next += read; {
		case err != nil:
			return err
		case next == 0:
			return fmt.Errorf("%w: its events have expired", ErrNotFound)
		case f.Status != Running:
			return nil
		case read > 0:
			wait = fastestPoll
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(wait):
			wait = min(2*wait, slowestPoll)
		}
	}
}

// readLog gives the batches from first on, and returns how many there were.
func (s *Store) readLog(ctx context.Context, f *found, first int, each func([][]byte) error) (read int, err error) {
	fields := make([]string, 8)
	for {
		for i := range fields {
			fields[i] = strconv.Itoa(first + read + i)
		}
		batches, err := s.get(ctx, logKey(f.key, f.id), int64(len(fields)*maxUnwritten), fields...)
		if err != nil {
			return read, err
		}
		for _, batch := range batches {
			if batch == nil {
				return read, each(nil)
			}
			if err := each(bytes.Split(bytes.TrimSuffix(batch, []byte("\n")), []byte("\n"))); err != nil {
				return read, err
			}
			read++
		}
	}
}
