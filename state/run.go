package state

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// ErrEnded is for a background run that was cancelled, deleted or given up as
// lost while it ran.
var ErrEnded = errors.New("the run was ended elsewhere")

const (
	flushInterval = 20 * time.Millisecond
	watchInterval = 200 * time.Millisecond
)

func leaseKey(key string, id wire.ID) string { return key + ":lease:" + id.Node }

// A run is the owner's side of a background response. Every way of ending one
// replaces its running head, on condition that it is still there, so exactly one wins.
type run struct {
	started *found // the running head
	log     *logWriter
	stop    func() // may be called more than once
}

// Start makes a [KeepStored] draft a background run, which every replica can get,
// follow and cancel. r has the input, and first is the start of its log. The
// returned context ends with [ErrEnded] if the run is ended from outside.
//
// End the run with [Draft.Commit] or [Draft.Fail]. If neither is called before
// the draft is closed or its process ends, it becomes [Lost].
func (d *Draft) Start(ctx context.Context, r Record, first [][]byte) (context.Context, error) {
	s, key := d.store, keyOf(d.turn.Tenant, d.id)
	log := &logWriter{store: s, key: logKey(key, d.id)}
	lease, err := s.acquire(ctx, leaseKey(key, d.id), func(ctx context.Context) {
		// A silent run must not outlive its own keys.
		_ = s.apply(ctx, key, kv.Change{If: []kv.Guard{kv.Present(liveField)}, TTL: s.opts.Retention})
		log.renew(ctx)
	})
	if err != nil {
		return nil, err
	}
	n := d.grow(d.id.Sibling().Node, Record{Input: r.Input})
	d.run = &run{log: log, stop: lease.release}
	if err := errors.Join(log.append(ctx, first), log.flush(ctx)); err != nil {
		return nil, err
	}
	h, err := d.save(ctx, n, r, Running)
	if err != nil {
		return nil, err
	}
	d.parent, d.context, d.settings = n, n.context(), h.Settings
	d.run.started = &found{head: h, id: d.id, key: key, stored: rawjson.Marshal(h)}
	return d.watch(ctx, lease), nil
}

// watch writes the log, and looks out for an end from outside, until the draft is closed.
func (d *Draft) watch(ctx context.Context, lease *lease) context.Context {
	started, log := d.run.started, d.run.log
	running, end := context.WithCancelCause(ctx)
	var workers sync.WaitGroup
	workers.Go(func() {
		every(running, flushInterval, func() { _ = log.flush(running) }) // the next flush tries again
	})
	workers.Go(func() {
		every(running, watchInterval, func() {
			if now, err := d.store.get(running, started.key, 0, started.field()); err == nil && !bytes.Equal(now[0], started.stored) {
				end(ErrEnded)
			}
		})
	})
	d.run.stop = func() {
		end(nil)
		workers.Wait()
		lease.release()
	}
	return running
}

// Log adds entries, which hold no line break, to a started run's log. Unlike the
// draft's other methods it may be called from any goroutine.
func (d *Draft) Log(ctx context.Context, entries [][]byte) error {
	return d.run.log.append(ctx, entries)
}

// Fail ends a started run as [Failed]. response replaces that of its record.
func (d *Draft) Fail(ctx context.Context, response []byte) error {
	if err := d.run.log.flush(ctx); err != nil {
		return err
	}
	h := d.run.started.head
	h.Status, h.Response = Failed, response
	return endedIfConflict(d.store.replaceHead(ctx, d.run.started, h))
}

func (d *Draft) finishRun(ctx context.Context, n *node, r Record) error {
	if err := d.run.log.flush(ctx); err != nil {
		return err
	}
	if d.conversation != nil {
		// Whoever sees the run finished must find its items in the conversation.
		started := d.run.started
		if err := d.store.apply(ctx, started.key, kv.Change{If: []kv.Guard{started.unchanged()}}); err != nil {
			return endedIfConflict(err)
		}
		if err := d.addToConversation(ctx, n, r); err != nil {
			return err
		}
		d.conversation.lease.release()
	}
	_, err := d.save(ctx, n, r, Finished)
	return endedIfConflict(err)
}

func endedIfConflict(err error) error {
	if conflictOf(err) != "" {
		return ErrEnded
	}
	return err
}

// Cancel ends a background run, wherever it runs. It leaves any other response as it is.
func (s *Store) Cancel(ctx context.Context, tenant, id string) error {
	f, err := s.find(ctx, tenant, id)
	if err == nil && f.Status == Running {
		_, err = s.endRun(ctx, tenant, f, Cancelled)
	}
	return err
}

// endRun ends a run from outside, unless it has just ended, and returns its head as it then is.
func (s *Store) endRun(ctx context.Context, tenant string, f *found, status Status) (*found, error) {
	h := f.head
	h.Status = status
	if err := s.replaceHead(ctx, f, h); err != nil && conflictOf(err) == "" {
		return nil, err
	}
	return s.readHead(ctx, tenant, f.id)
}
