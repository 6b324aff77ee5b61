package state

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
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
	return s.BackupKeeping(ctx, path, nil)
}

// BackupKeeping is [Store.Backup] for a caller that keeps earlier copies. If the backup at path has
// data, and not the same as the new one, it calls keep just before it replaces that, with the time at
// which it was made. A backup from an earlier release is encrypted first. One that cannot be
// read or encrypted may hold clear text, so it is only replaced.
func (s *Store) BackupKeeping(ctx context.Context, path string, keep func(made time.Time) error) error {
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
	if last, err := os.Stat(path); err == nil && keep != nil && s.isWorthKeeping(ctx, path, partial) {
		if err := keep(last.ModTime()); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil { // It may have cut short the encrypting of the last backup.
		return err
	}
	return kv.ReplaceFile(partial, path)
}

func (s *Store) isWorthKeeping(ctx context.Context, last, next string) bool {
	old, err := kv.SummarizeFile(last)
	if err == nil && old.IsFormat1 {
		err = encryptFile(ctx, last, s.opts.Logger)
	}
	if err != nil {
		s.opts.Logger.Warn("the last backup cannot be kept as an earlier copy", "file", last, "error", err)
		return false
	}
	fresh, err := kv.SummarizeFile(next)
	return old.HasData && (err != nil || old != fresh)
}

// PrepareToKeep encrypts a backup if it is from an earlier release, and reports whether it may hold
// data. It is for the backup of a store that was lost, where even a damaged file is worth keeping.
func PrepareToKeep(ctx context.Context, path string, log *slog.Logger) (mayHoldData bool, err error) {
	summary, unreadable := kv.SummarizeFile(path)
	if summary.IsFormat1 {
		err = encryptFile(ctx, path, log)
	}
	return summary.HasData || unreadable != nil, err
}

func encryptFile(ctx context.Context, path string, log *slog.Logger) error {
	backend, err := openFile(ctx, path, log.With("file", path))
	if err != nil {
		return err
	}
	return backend.Close()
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
