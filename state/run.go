package state

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// ErrEnded is for a background run that was cancelled, deleted or given up as
// lost while it ran.
var ErrEnded = errors.New("the run was ended elsewhere")

// A run is the owner's side of a background response. Every way of ending one
// replaces its running head, on condition that it is still there, so exactly one wins.
type run struct {
	store   *Store
	tenant  string
	id      wire.ID
	key     string
	started *foundHead // the running head
	log     *logWriter
	woken   chan struct{}

	server   context.Context // When it ends, the run no longer waits for the store.
	cancel   context.CancelCauseFunc
	stop     func()    // may be called more than once
	deadline time.Time // for storing the run's end; zero until that is first tried

	// endedElsewhere stays set even if the store then loses the write that ended the
	// run. Its log has stopped taking entries, so it must never be stored as finished.
	endedElsewhere atomic.Bool

	checking sync.Mutex
	restore  func(context.Context) error // writes the running head again; nil until it has been written
	seenAt   time.Time                   // when the store last had the head
}

// Start makes a [KeepStored] draft a background run, which every replica can get,
// follow and cancel. r has the input, and first is the start of its log. The
// returned context ends with [ErrEnded] if the run is ended from outside.
//
// End the run with [Draft.Commit] or [Draft.Fail], which wait through a short
// outage of the store unless ctx has ended. If neither is called before the draft
// is closed or its process ends, it becomes [Lost].
func (d *Draft) Start(ctx context.Context, r Record, first [][]byte) (context.Context, error) {
	s, p := d.store, placeOf(d.turn.Tenant, d.id)
	running, cancel := context.WithCancelCause(ctx)
	run := &run{
		store: s, tenant: d.turn.Tenant, id: d.id, key: p.key, server: ctx, cancel: cancel, woken: make(chan struct{}, 1),
		log: &logWriter{store: s, logPlace: p.logOf(d.id.Node), lifetime: logLife, changed: make(chan struct{})},
	}
	lease, err := d.announce(ctx, run, r, first)
	if err != nil {
		cancel(err)
		run.log.release()
		return nil, err
	}
	run.tend(running, lease)
	return running, nil
}

// announce stores a run's log, lease and head. The lease comes just before the
// head, so that a store which forgets the head has forgotten the lease too.
func (d *Draft) announce(ctx context.Context, r *run, record Record, first [][]byte) (*lease, error) {
	r.log.append(first)
	if err := r.log.flush(ctx, false); err != nil {
		return nil, err
	}
	lease, err := d.store.acquire(ctx, leaseKey(r.key, r.id.Node), r.check)
	if err != nil {
		return nil, err
	}
	// The draft moves on from here, so the head is saved, now and if it is lost, by a copy.
	node, input := d.id.Sibling().Node, Record{Input: record.Input}
	n, spare, saver := d.grow(node, input), d.grow(node, input), *d
	saver.run = &run{}
	started := saver.newHead(n, record, Running)
	if err := saver.write(ctx, n, started, record.Settings); err != nil {
		lease.release()
		return nil, err
	}
	d.run, d.parent, d.context, d.settings = r, n, n.context(), started.Settings
	r.started = started

	r.checking.Lock()
	defer r.checking.Unlock()
	r.seenAt = time.Now()
	// A lost head is restored with the very same bytes, because the run's end is guarded by them.
	r.restore = func(ctx context.Context) error { return saver.write(ctx, spare, started, record.Settings) }
	return lease, nil
}

// Log adds entries, which hold no line break, to a started run's log. Unlike the
// draft's other methods it may be called from any goroutine.
func (d *Draft) Log(ctx context.Context, entries [][]byte) error {
	if full := d.run.log.append(entries); !full {
		return nil
	}
	return outlast(ctx, time.Now().Add(longestOutage), func() error { return d.run.flush(ctx, false) })
}

// Fail ends a started run as [Failed]. response replaces that of its record.
func (d *Draft) Fail(ctx context.Context, response []byte) error {
	r := d.run
	return r.storeEnd(ctx, func() error {
		// The head is read again, because a commit that failed may have changed it.
		f, err := r.store.readHead(ctx, r.tenant, r.id)
		switch {
		case errors.Is(err, ErrNotFound):
			return &kv.Conflict{Field: r.started.field()}
		case err != nil || f.Status == Failed:
			return err
		case f.Status != Running:
			return ErrEnded
		}
		h := f.head
		h.Status, h.Response = Failed, response
		return r.store.replaceHead(ctx, f, h)
	})
}

func (d *Draft) finishRun(ctx context.Context, n *node, r Record) error {
	return d.run.storeEnd(ctx, func() error {
		if d.conversation != nil {
			return d.finishInConversation(ctx, n, r)
		}
		return d.save(ctx, n, r)
	})
}

// finishInConversation saves the finished head before it adds to the conversation,
// because from then on nobody can cancel the run. Whoever sees the run finished
// must find its items there, so readers are shown the running head in between.
func (d *Draft) finishInConversation(ctx context.Context, n *node, r Record) error {
	s, started := d.store, d.run.started
	err := s.apply(ctx, started.key, kv.Change{
		If: []kv.Guard{started.unchanged()}, Set: []kv.Pair{{Field: started.endingField(), Value: started.stored}},
	})
	// After a conflict, the save finds out whether an earlier try or somebody else changed the head.
	if err != nil && conflictOf(err) == "" {
		return err
	}
	if err := d.save(ctx, n, r); err != nil {
		return err
	}
	if err := d.addToConversation(ctx, n, r); err != nil {
		return err
	}
	d.conversation.lease.release()
	return s.apply(ctx, started.key, kv.Change{Delete: []string{started.endingField()}})
}

// storeEnd completes the log and calls write, which must be safe to repeat, until
// the store has the run's end or has been away for too long.
func (r *run) storeEnd(ctx context.Context, write func() error) error {
	if r.endedElsewhere.Load() {
		return ErrEnded
	}
	if r.deadline.IsZero() {
		r.deadline = time.Now().Add(longestOutage)
	}
	first := true
	try := func() error {
		if !first {
			if err := r.check(ctx); err != nil {
				return err
			}
		}
		first = false
		if err := r.flush(ctx, true); err != nil {
			return err
		}
		return write()
	}
	err := outlast(r.server, r.deadline, try)
	if conflictOf(err) != "" { // The store may only have lost the head, which the next try restores.
		err = outlast(r.server, r.deadline, try)
	}
	if conflictOf(err) != "" {
		return ErrEnded
	}
	if err == nil {
		r.log.close()
	}
	return err
}
