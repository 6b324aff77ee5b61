package report

import (
	"context"
	"slices"
	"sync"
	"time"
)

// ArchiveLife is how long a failure stays in the store after its last repeat.
const ArchiveLife = 7 * 24 * time.Hour

const (
	maxArchived    = 200
	archivePause   = time.Second // between writes, so that a flood of failures is not a flood for the store
	archiveTimeout = 2 * time.Second
)

// FailureStorage holds one list of failures for all replicas.
type FailureStorage interface {
	Failures(ctx context.Context) ([]Line, error)
	// EditFailures replaces the list atomically. It may call edit more than once.
	EditFailures(ctx context.Context, edit func([]Line) []Line) error
}

// An Archive writes the latest failures to the store, off the path of their turns,
// so that they outlast a restart. A nil Archive keeps nothing.
type Archive struct {
	storage  FailureStorage
	isListed func(model string) bool
	wake     chan struct{}
	stop     context.CancelFunc
	writer   sync.WaitGroup

	mu      sync.Mutex
	waiting []Line // with one line for each series
}

// NewArchive returns an archive, which must be closed. It stores a model's name only
// if isListed says that the operator chose it, since any other is a client's free text.
func NewArchive(storage FailureStorage, isListed func(model string) bool) *Archive {
	ctx, stop := context.WithCancel(context.Background())
	a := &Archive{storage: storage, isListed: isListed, wake: make(chan struct{}, 1), stop: stop}
	a.writer.Go(func() { a.run(ctx) })
	return a
}

// add leaves out a client's own mistakes, apart from a spent budget. Some are routine, such as
// naming a parent that is gone, and none needs the operator after a restart.
func (a *Archive) add(line Line) {
	if a == nil || !line.IsAlarming() && line.Trouble != budgetSpent {
		return
	}
	if !a.isListed(line.Model) {
		line.Model = ""
	}
	if line.Fallback != nil && !a.isListed(line.Fallback.From) {
		line.Fallback = new(*line.Fallback)
		line.Fallback.From = ""
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.waiting = append(slices.DeleteFunc(a.waiting, func(l Line) bool { return l.Series == line.Series }), line)
	if len(a.waiting) > 2*maxArchived {
		a.waiting = fairShare(a.waiting, maxArchived)
	}
	a.wakeWriter()
}

func (a *Archive) wakeWriter() {
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

func (a *Archive) run(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-a.wake:
			a.write(ctx)
		}
		select {
		case <-ctx.Done():
		case <-time.After(archivePause):
		}
	}
}

// write stores what is waiting. If the store is away, which it reports itself, the lines wait for the next try.
func (a *Archive) write(ctx context.Context) {
	a.mu.Lock()
	batch := a.waiting
	a.waiting = nil
	a.mu.Unlock()
	if len(batch) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, archiveTimeout)
	defer cancel()
	err := a.storage.EditFailures(ctx, func(stored []Line) []Line { return fairShare(unexpired(merge(batch, stored)), maxArchived) })
	if err != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.waiting = fairShare(merge(a.waiting, batch), maxArchived)
		a.wakeWriter()
	}
}

func unexpired(lines []Line) []Line {
	return slices.DeleteFunc(lines, func(l Line) bool { return time.Since(l.Time) > ArchiveLife })
}

// Lines returns the stored failures of all tenants, or none if the store is away.
func (a *Archive) Lines(ctx context.Context) []Line {
	if a == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, archiveTimeout)
	defer cancel()
	lines, _ := a.storage.Failures(ctx) // The page tells of the store's health by itself.
	return unexpired(lines)
}

// Close makes one last try to store what is waiting. It does so even after ctx has
// ended, since a shutdown that ran out of time has just failed some turns.
func (a *Archive) Close(ctx context.Context) {
	if a == nil {
		return
	}
	a.stop()
	a.writer.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), archiveTimeout/4)
	defer cancel()
	a.write(ctx)
}
