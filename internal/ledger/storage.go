package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// ErrChanged is the error of a [Storage] whose page is no longer the one that was read.
var ErrChanged = errors.New("another replica has changed it")

// errUnreadable is for a page that the store gave us, and that we do not understand.
var errUnreadable = errors.New("cannot read the usage")

// A Storage keeps a [Page] for each day. It is safe for concurrent use, and bounds
// the time that each call takes.
type Storage interface {
	// Revision returns only that part of a page, and is cheap.
	Revision(ctx context.Context, day Day) (string, error)
	// Read returns a page, with the Batch of one writer. A day without rows has the zero Page.
	Read(ctx context.Context, day Day, writer string) (Page, error)
	// Replace writes a page and keeps it for life, or returns [ErrChanged] if the
	// stored revision is not old. After any error, the page may have been written.
	Replace(ctx context.Context, day Day, writer, old string, p Page, life time.Duration) error
}

// A Page is what is stored for one day.
type Page struct {
	Revision string // new at each write
	Rows     []byte // of all writers together
	// Details are further counts for those rows. They are kept apart so that a replica
	// of an earlier release, which reads and rewrites only Rows, leaves them as they are.
	Details []byte
	Batch   int64 // the last batch of one writer that Rows include
}

// A storedDay is a page, decoded.
type storedDay struct {
	revision string
	sheet    *sheet
	batch    int64
}

func (l *Ledger) read(ctx context.Context, day Day) (storedDay, error) {
	page, err := l.storage.Read(ctx, day, l.writer)
	if err != nil {
		return storedDay{}, err
	}
	s, err := decodeSheet(page.Rows, page.Details)
	if err != nil {
		return storedDay{}, fmt.Errorf("%w for %s: %w", errUnreadable, day, err)
	}
	return storedDay{page.Revision, s, page.Batch}, nil
}

// forEachDay works on a few days at a time, since each takes a round trip. It
// returns the first error. One bad day does not keep it from the others.
func forEachDay(days []Day, do func(i int, day Day) error) error {
	const atOnce = 8
	errs, slots := make([]error, len(days)), make(chan struct{}, atOnce)
	var workers sync.WaitGroup
	for i, day := range days {
		slots <- struct{}{}
		workers.Go(func() {
			errs[i] = do(i, day)
			<-slots
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}
