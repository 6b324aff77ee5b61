package kv

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"

	bolt "go.etcd.io/bbolt"
)

var (
	errDamaged = errors.New("the file is damaged or is no statefuld store; restore it, or move it away to start afresh")

	// What can happen to a file while it is open.
	errRemoved     = errors.New("the file was removed or moved while in use; move it back, or restart to start afresh")
	errReplaced    = errors.New("the file was replaced while in use; restart to use the new one")
	errCut         = errors.New("the file was emptied or cut short while in use; restore or remove it, and restart")
	errOverwritten = errors.New("the file was overwritten while in use; restart to use what it holds now")
)

// checkPath returns an error unless the path leads to the file that we opened,
// at its full length. Otherwise a write would succeed, and be gone after a restart.
func (f *file) checkPath() error {
	if f.alive.Err() != nil {
		return context.Cause(f.alive)
	}
	length := f.length.Load() // before Stat, since the writer may be growing the file
	info, err := os.Stat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return f.named(errRemoved)
	case err != nil:
		return err
	case !os.SameFile(info, f.opened):
		return f.named(errReplaced)
	case info.Size() < length:
		return f.abandon(errCut)
	}
	return nil
}

// abandon stops all use of the file for good, and returns the first cause given.
// What bbolt remembers no longer matches the file, so a write could only harm it.
func (f *file) abandon(cause error) error {
	f.end(f.named(cause))
	return context.Cause(f.alive)
}

// begin starts a transaction, and checks that it follows from our own commits.
func (f *file) begin(writable bool) (*bolt.Tx, error) {
	var tx *bolt.Tx
	oldest := f.committed.Load()
	err := guarded(func() (err error) {
		tx, err = f.db.Load().Begin(writable)
		return err
	})
	if errors.Is(err, errDamaged) {
		f.locksStuck.Store(true)
		_ = f.checkPath() // if the file was cut, this records the better cause first
		return nil, f.abandon(errOverwritten)
	}
	if err != nil {
		return nil, err
	}
	last := int64(tx.ID())
	if writable {
		last--
	}
	if last < oldest || last > f.attempted.Load() {
		return nil, errors.Join(f.abandon(errOverwritten), tx.Rollback())
	}
	return tx, nil
}

// explainDamage prefers what happened to the whole file over the bad page that it led to.
func (f *file) explainDamage(damage error) error {
	if err := f.checkPath(); err != nil {
		return err
	}
	return f.named(damage)
}

// guarded runs do, and returns an error if it meets a damaged page. On such a page
// bbolt panics or reads outside its memory map, which would otherwise end the process.
func guarded(do func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%w (%.100v)", errDamaged, p)
		}
	}()
	return do()
}
