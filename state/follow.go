package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

const (
	fastestPoll = 10 * time.Millisecond
	slowestPoll = 200 * time.Millisecond // unless there are many followers
	pollGap     = 5 * time.Millisecond   // between the polls of all followers together
)

var (
	errLogExpired = fmt.Errorf("%w: its events have expired", ErrNotFound)
	errLogCut     = fmt.Errorf("%w: the store has lost some of its events", ErrNotFound)

	errEndNotStored = errors.New("the run has stopped, but the store does not have its end")
)

// Follow gives the log of a background run to each, in order and from the start,
// until the run has ended and all of the log is given. each is also called with no
// entries while it waits, which it does through a short outage of the store. A log
// that has expired, or is not whole, is [ErrNotFound].
//
// It returns the end that belongs to the entries given, which is [Finished] only if
// they were the whole log. A later [Store.Get] may tell of another end, because a
// store can lose the write that cancelled a run, and the run then goes on.
func (s *Store) Follow(ctx context.Context, tenant, id string, each func(entries [][]byte) error) (*Response, error) {
	parsed, ok := wire.ParseID(id)
	if !ok || parsed.Class != wire.Stored {
		return nil, ErrNotFound
	}
	p := placeOf(tenant, parsed)
	f := &follower{store: s, logPlace: p.logOf(parsed.Node), each: each}
	r := s.process.run(leaseKey(p.key, parsed.Node))
	if r == nil {
		return f.followStore(ctx, tenant, id)
	}
	if err := f.followHere(ctx, r.log); err != nil {
		return nil, err
	}
	// A run whose log was closed early is never stored as finished, so the head can be read afterwards.
	end, err := s.Get(ctx, tenant, id)
	if err == nil && end.Status == Running {
		return nil, errEndNotStored
	}
	return end, err
}

// A follower is a place in a log.
type follower struct {
	logPlace
	store *Store
	each  func([][]byte) error

	batch, offset int // of the first byte that has not been given
}

// give passes on what is new in the current batch, which may still be growing.
func (f *follower) give(batch []byte, whole bool) error {
	lines := batch[f.offset:]
	f.offset = len(batch)
	if whole {
		f.batch, f.offset = f.batch+1, 0
	}
	if len(lines) == 0 {
		return nil
	}
	return f.each(bytes.Split(bytes.TrimSuffix(lines, []byte("\n")), []byte("\n")))
}

// giveStored gives a batch as the store has it. One that is damaged counts as lost, since waiting will not mend it.
func (f *follower) giveStored(stored []byte) error {
	batch, err := f.decrypt(batchName(f.node, f.batch), stored)
	if err != nil || len(batch) < f.offset {
		return errLogCut
	}
	return f.give(batch, true)
}

// followHere follows a run of this process's from memory, and so does not wait for its writes.
func (f *follower) followHere(ctx context.Context, w *logWriter) error {
	for {
		w.mu.Lock()
		batch, whole, kept, closed, changed := w.pending, f.batch < len(w.batches), w.kept, w.closed, w.changed
		if whole {
			batch = w.batches[f.batch]
		}
		w.mu.Unlock()

		if f.batch < kept {
			if err := f.catchUp(ctx, kept); err != nil {
				return err
			}
			continue
		}
		if err := f.give(batch, whole); err != nil || closed && !whole {
			return err
		}
		if whole {
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(slowestPoll):
			if err := f.each(nil); err != nil {
				return err
			}
		}
	}
}

// catchUp reads from the store the batches before kept, which have left memory.
func (f *follower) catchUp(ctx context.Context, kept int) error {
	err := f.outlast(ctx, func() error {
		_, err := f.read(ctx)
		return err
	})
	if err == nil && f.batch < kept {
		return errLogCut
	}
	return err
}

func (f *follower) outlast(ctx context.Context, try func() error) error {
	return outlast(ctx, time.Now().Add(longestOutage), func() error {
		err := try()
		if isOutage(err) {
			if err := f.each(nil); err != nil {
				return err
			}
		}
		return err
	})
}

// followStore follows a run that has ended, or that another process runs.
func (f *follower) followStore(ctx context.Context, tenant, id string) (end *Response, err error) {
	err = f.pollUntil(ctx, func() (_ bool, err error) {
		end, err = f.poll(ctx, tenant, id)
		return end != nil, err
	})
	return end, err
}

// pollUntil repeats poll until it is done, and less often while the log does not grow.
func (f *follower) pollUntil(ctx context.Context, poll func() (isDone bool, err error)) error {
	followers := &f.store.process.following
	followers.Add(1)
	defer followers.Add(-1)
	for wait := fastestPoll; ; wait = min(2*wait, slowestPoll) {
		before, isDone := f.batch, false
		err := f.outlast(ctx, func() (err error) {
			isDone, err = poll()
			return err
		})
		if err != nil || isDone {
			return err
		}
		if f.batch > before {
			wait = fastestPoll
		}
		if err := f.each(nil); err != nil {
			return err
		}
		if err := pause(ctx, paced(wait, pollGap, followers.Load())); err != nil {
			return err
		}
	}
}

// poll gives what is new in the store's log, and returns the run's end, or nil while it runs.
func (f *follower) poll(ctx context.Context, tenant, id string) (*Response, error) {
	// The head comes first: a run's log is whole before its head says that it has finished.
	head, err := f.store.find(ctx, tenant, id)
	if err != nil {
		return nil, err
	}
	whole, err := f.read(ctx)
	switch {
	case err != nil || head.Status == Running:
		return nil, err
	case f.batch == 0:
		return nil, errLogExpired
	case head.Status == Finished && !whole:
		return nil, errLogCut
	}
	return f.store.responseOf(ctx, head)
}

// read gives the batches that the store has, and reports whether they are the whole log.
func (f *follower) read(ctx context.Context) (whole bool, err error) {
	const window = 16
	for {
		fields := []string{logEndField}
		for i := range window {
			fields = append(fields, strconv.Itoa(f.batch+i))
		}
		values, err := f.store.get(ctx, f.key, window*maxUnwritten/2, fields...)
		if err != nil {
			return false, err
		}
		end, batches := values[0], values[1:]
		for _, batch := range batches {
			if batch == nil {
				return string(end) == strconv.Itoa(f.batch), nil
			}
			if err := f.giveStored(batch); err != nil {
				return false, err
			}
		}
	}
}
