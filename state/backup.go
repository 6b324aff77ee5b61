package state

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/statefuld/statefuld/state/internal/kv"
)

const (
	// A copy that holds up turns for firstPatience starts again. Each attempt is twice
	// as patient as the last, so that a machine that is merely busy still gets its backup.
	firstPatience = 50 * time.Millisecond
	lastPatience  = 800 * time.Millisecond

	// backupStep is how much is written between syncs. One huge sync would delay the store's own.
	backupStep = 8 << 20
)

// Backup writes a consistent copy of a file store, which can be in use, to a file
// that only its owner can read. The copy is itself a store, and lacks the free pages
// in which deleted values remain. It replaces what was at path only once it is whole.
//
// Backup works in two more files, named path plus ".snapshot" and ".partial". The caller
// must see to it that none of the three is the store's own, or in use by another Backup.
func (s *Store) Backup(ctx context.Context, path string) error {
	snapshot, partial := path+".snapshot", path+".partial"
	// A crash may have left these files behind, and they may have other permissions by now.
	if err := removeFiles(snapshot, partial); err != nil {
		return err
	}
	defer func() { _ = removeFiles(snapshot, partial) }() // If this fails, the next backup reports it.

	if err := s.writeSnapshot(ctx, snapshot); err != nil {
		return err
	}
	// Compacting is slower than copying, so it reads the snapshot, where it holds up no turn.
	if err := kv.CompactFile(snapshot, partial); err != nil {
		return err
	}
	return kv.ReplaceFile(partial, path)
}

// writeSnapshot copies all of the store's pages as they were at one moment.
func (s *Store) writeSnapshot(ctx context.Context, path string) error {
	save := func(r io.Reader) error { return writePrivately(path, r) }
	err := kv.ErrGaveWay
	for patience := firstPatience; patience <= lastPatience && errors.Is(err, kv.ErrGaveWay); patience *= 2 {
		err = kv.CopyFile(ctx, s.backend, patience, save)
	}
	return err
}

// removeFiles removes those of some files that exist.
func removeFiles(paths ...string) (failed error) {
	for _, path := range paths {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			failed = errors.Join(failed, err)
		}
	}
	return failed
}

func writePrivately(path string, r io.Reader) (err error) {
	if err := removeFiles(path); err != nil { // An attempt that gave way has left one.
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	for {
		n, err := io.Copy(f, io.LimitReader(r, backupStep))
		if err == nil {
			err = f.Sync()
		}
		if err != nil || n < backupStep {
			return err
		}
	}
}
