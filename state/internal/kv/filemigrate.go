package kv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
)

// A Migration says what the hashes of a format 1 file become.
type Migration struct {
	// Rename returns the new key of a hash, or "" to leave the hash out.
	Rename func(key string) string
	// Convert returns the new fields of a hash, given its old key and fields.
	Convert func(key string, fields iter.Seq[Pair]) iter.Seq[Pair]
	// Progress is called before the first hash, and after each.
	Progress func(done, total int)
}

// migratingSuffix names the file beside the store in which the new one is built.
const migratingSuffix = ".migrating"

// migrate replaces a format 1 file with a new one, and closes f. The old file is only
// read, and stays locked throughout. One rename is all that changes the store, so a
// process that is killed at any point leaves either the old file or the whole new one.
func (f *file) migrate(ctx context.Context, m Migration) error {
	err := guarded(func() error { return f.replace(ctx, m) })
	if err != nil && errors.Is(markFull(err), ErrFull) {
		err = fmt.Errorf("its folder needs room for a second copy of up to %d MiB; free some disk space, and start again (%w)", f.opened.Size()>>20+1, err)
	}
	if err != nil {
		err = f.named(fmt.Errorf("cannot migrate the file of an earlier release, which is left as it was: %w", err))
	}
	return errors.Join(err, f.release())
}

func (f *file) replace(ctx context.Context, m Migration) error {
	// Another process may have migrated the file while we waited for its lock.
	if err := f.checkPath(); err != nil {
		return err
	}
	path, err := filepath.EvalSymlinks(f.path) // A rename would replace a link, and leave the old file where it points.
	if err != nil {
		return err
	}
	partial := path + migratingSuffix
	if err := os.Remove(partial); err != nil && !errors.Is(err, fs.ErrNotExist) { // An attempt that was killed leaves one.
		return err
	}
	defer os.Remove(partial) // It has been renamed, or else the next attempt removes it.
	err = f.db.Load().View(func(tx *bolt.Tx) error { return writeMigrated(ctx, buckets{tx.Bucket(format1Bucket)}, partial, m) })
	if err != nil {
		return err
	}
	keepOwner(f.opened, partial)
	if err := f.checkPath(); err != nil {
		return err
	}
	if runtime.GOOS == "windows" { // There a file cannot be replaced while anyone has it open, which serves as the lock.
		if err := f.release(); err != nil {
			return err
		}
	}
	if err := ReplaceFile(partial, path); err != nil {
		return fmt.Errorf("if the file is mounted by itself, mount its folder instead: %w", err)
	}
	// An earlier release may be waiting for the old file's lock. It must give up, or it
	// would go on to write to a file that no longer has a name.
	time.Sleep(lockTimeout)
	return nil
}

// writeMigrated writes the hashes that have not expired to a new file.
func writeMigrated(ctx context.Context, old table, path string, m Migration) (err error) {
	type move struct{ from, to string }
	var moves []move
	for _, key := range old.keys() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if to := m.Rename(key); to != "" && !expired(old, key) {
			moves = append(moves, move{key, to})
		}
	}
	// In this order each commit only appends, so it leaves next to no free pages behind.
	slices.SortFunc(moves, func(a, b move) int { return cmp.Compare(a.to, b.to) })

	m.Progress(0, len(moves))
	w, err := createBulk(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.close()) }()
	for i, hash := range moves {
		if err := w.addHash(ctx, hash.to, m.Convert(hash.from, pairsOf(old, hash.from)), old.get(hash.from, expiresField)); err != nil {
			return err
		}
		m.Progress(i+1, len(moves))
	}
	return w.tx.Commit()
}

// pairsOf yields all of a hash but its deadline.
func pairsOf(t table, key string) iter.Seq[Pair] {
	return func(yield func(Pair) bool) {
		for field := range t.fields(key, "") {
			if field != expiresField && !yield(Pair{field, t.get(key, field)}) {
				return
			}
		}
	}
}
