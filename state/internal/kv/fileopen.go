package kv

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	fileMode = 0o600
	// lockTimeout bounds the wait for a file that another process has open.
	lockTimeout = 200 * time.Millisecond
)

// OpenFile opens or creates a bbolt file that only its owner can read. It first migrates
// one of format 1. It writes nothing to any other store, so one on a full disk still opens.
func OpenFile(ctx context.Context, path string, m Migration) (Backend, error) {
	for {
		f, err := lockFile(path)
		if err != nil {
			return nil, err
		}
		if !f.isFormat1 {
			f.start()
			return local{f}, nil
		}
		if err := f.migrate(ctx, m); err != nil {
			return nil, err
		}
	}
}

// lockFile opens a file for this process alone, and checks it.
func lockFile(path string) (*file, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	handle, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, fileMode)
	if err != nil {
		return nil, err
	}
	f := &file{path: path, handle: handle}
	f.alive, f.end = context.WithCancelCause(context.Background())
	if err := guarded(f.open); err != nil {
		if db := f.db.Load(); db != nil {
			err = errors.Join(err, db.Close())
		}
		return nil, f.named(errors.Join(markFull(err), f.emptyIfHalfCreated(), handle.Close()))
	}
	return f, nil
}

// release closes a file that was never started. It may be called more than once.
func (f *file) release() error {
	db := f.db.Swap(nil)
	if db == nil {
		return nil
	}
	return errors.Join(db.Close(), f.handle.Close())
}

func (f *file) open() error {
	if err := f.emptyIfHalfCreated(); err != nil {
		return err
	}
	info, err := f.handle.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	if info.Size() == 0 && info.Mode().Perm() != fileMode {
		if err := f.handle.Chmod(fileMode); err != nil {
			return fmt.Errorf("cannot make the empty file private; give it to this user, with mode 0600: %w", err)
		}
	}
	f.opened = info
	if err := f.openBolt(); err != nil {
		return err
	}
	return f.load()
}

func (f *file) openBolt() error {
	db, err := bolt.Open(f.path, fileMode, &bolt.Options{Timeout: lockTimeout, FreelistType: bolt.FreelistMapType})
	if err != nil {
		return f.explainOpen(err)
	}
	db.AllocSize = 0 // makeRoom grows the file ahead of need; bbolt would leave a hole
	f.db.Store(db)
	return nil
}

// explainOpen says why bbolt could not open the file. It blames the file only
// for what is wrong with its bytes, since the advice is then to move it away.
func (f *file) explainOpen(err error) error {
	_, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return errors.New("another process has the file open, so a statefuld is already running on it; use that one, stop it, or choose another file (replicas can share Redis, but not a file)")
	case errors.Is(err, syscall.ENOMEM), errors.Is(err, syscall.ENODEV):
		return fmt.Errorf("cannot map the file into memory; check the limit on address space, and that the file system has mmap: %w", err)
	case fromSystem:
		return err
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrChecksum),
		errors.Is(err, bolterrors.ErrVersionMismatch), f.opened.Size() > 0 && f.opened.Size() < newFileSize():
		return fmt.Errorf("%w (%w)", errDamaged, err)
	}
	return err
}

// load checks what the file holds, and gives a new file its top-level bucket.
func (f *file) load() error {
	db := f.db.Load()
	info, err := f.handle.Stat()
	if err != nil {
		return err
	}
	f.length.Store(info.Size())
	isNew := false
	err = db.View(func(tx *bolt.Tx) error {
		if info.Size() < tx.Size() {
			return fmt.Errorf("%w (it is cut short)", errDamaged)
		}
		f.committed.Store(int64(tx.ID()))
		f.attempted.Store(int64(tx.ID()))
		name, _ := tx.Cursor().First()
		isNew = name == nil
		if isNew {
			return nil
		}
		f.isFormat1 = bytes.Equal(name, format1Bucket)
		if !f.isFormat1 && !bytes.Equal(name, formatBucket) {
			return fmt.Errorf("the file has the format %.20q, and this version reads %q", name, formatBucket)
		}
		return visit(tx.Bucket(name))
	})
	if err != nil || !isNew {
		return err
	}
	f.attempted.Store(f.committed.Add(1))
	return db.Update(func(tx *bolt.Tx) error {
		_, err := tx.CreateBucket(formatBucket)
		return err
	})
}

// visit touches every page that holds keys, so that damage shows at the start.
// Damage inside a value is caught by its checksum, when it is read.
func visit(b *bolt.Bucket) error {
	return b.ForEachBucket(func(name []byte) error { return visit(b.Bucket(name)) })
}

// newFileSize is what bbolt writes to create a file.
func newFileSize() int64 { return 4 * int64(os.Getpagesize()) }

// emptyIfHalfCreated undoes a creation that a full disk stopped, since bbolt
// would refuse the remains. Such a file is shorter than a new one, and its first
// page still has transaction 0, which the first commit would have replaced.
func (f *file) emptyIfHalfCreated() error {
	const magic, magicAt, transactionAt = 0xED0CDAED, 16, 64
	var page [transactionAt + 8]byte
	info, err := f.handle.Stat()
	if err != nil || info.Size() < int64(len(page)) || info.Size() >= newFileSize() {
		return err
	}
	if _, err := f.handle.ReadAt(page[:], 0); err != nil {
		return err
	}
	if binary.NativeEndian.Uint32(page[magicAt:]) != magic || binary.NativeEndian.Uint64(page[transactionAt:]) != 0 {
		return nil
	}
	return f.handle.Truncate(0)
}
