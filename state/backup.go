package state

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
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
// that only its owner can read. The copy is itself a store. It is made as path plus
// ".partial", and replaces what was at path only once it is whole. The caller
// must see to it that neither name is the store's own, or in use by another Backup.
func (s *Store) Backup(ctx context.Context, path string) error {
	partial := path + ".partial"
	save := func(r io.Reader) error { return writePrivately(partial, r) }
	err := kv.ErrGaveWay
	for patience := firstPatience; patience <= lastPatience && errors.Is(err, kv.ErrGaveWay); patience *= 2 {
		err = kv.CopyFile(ctx, s.backend, patience, save)
	}
	if err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		_ = os.Remove(partial) // It may never have been made.
		return err
	}
	syncFolder(filepath.Dir(path))
	return nil
}

// writePrivately makes a new file, since one that a crash left may have other permissions.
func writePrivately(path string, r io.Reader) (err error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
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

// syncFolder makes a rename last through a power cut. Not every system can, and
// where it fails the worst outcome is the previous backup.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = errors.Join(folder.Sync(), folder.Close())
	}
}
