package kv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
)

// closeTimeout bounds Close, so that the process can end while the disk hangs.
const closeTimeout = 3 * time.Second

// probeKey names the hash that a ping writes to find out whether there is room.
const probeKey = "probe"

var errClosed = errors.New("the store is closed")

// A file is the engine that keeps hashes in bbolt. Any goroutine may read. One
// goroutine, the writer, commits the writes of all the others.
type file struct {
	path   string
	handle *os.File    // our own, beside bbolt's, for adding room
	opened fs.FileInfo // tells this file from another at the same path
	db     atomic.Pointer[bolt.DB]

	isFormat1 bool // It must be migrated, and is never started.

	// alive ends, with the cause, when the file is closed or has become unusable.
	alive      context.Context
	end        context.CancelCauseFunc
	writes     chan *queuedWrite
	writerDone chan struct{}
	closeOnce  func() error
	locksStuck atomic.Bool // bbolt panicked while it held its locks, so it cannot be closed

	// The writer sets these, and anyone reads them.
	length    atomic.Int64 // the file never gets shorter than this by our doing
	committed atomic.Int64 // the id of the last transaction that succeeded
	attempted atomic.Int64 // the id of the last transaction that may have reached the disk
	probeSize atomic.Int64 // how many bytes a ping must write, or zero while all is well

	// Only the writer uses this. Up to here, the disk has given the file its blocks.
	allocated int64
}

// start makes an opened file ready for use.
func (f *file) start() {
	f.writes, f.writerDone = make(chan *queuedWrite), make(chan struct{})
	f.closeOnce = sync.OnceValue(f.close)
	f.probeSize.Store(1) // the disk may be full already
	go f.runWriter()
}

// view reads in a goroutine of its own, which bbolt's Close waits for. bbolt's
// locks know no deadline, and the caller must be able to leave.
func (f *file) view(ctx context.Context, do func(table) error) error {
	if err := f.checkPath(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- f.read(do) }()
	return f.await(ctx, done)
}

func (f *file) read(do func(table) error) error {
	tx, err := f.begin(false)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails only on a transaction that has ended
	return f.run(tx, do)
}

// run lets do work on the hashes of a transaction.
func (f *file) run(tx *bolt.Tx, do func(table) error) error {
	err := guarded(func() error { return do(buckets{tx.Bucket(formatBucket)}) })
	if errors.Is(err, errDamaged) {
		return f.explainDamage(err)
	}
	return err
}

func (f *file) await(ctx context.Context, done <-chan error) error {
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return f.gaveUp(ctx)
	case <-f.alive.Done():
		return context.Cause(f.alive)
	}
}

func (f *file) gaveUp(ctx context.Context) error {
	return f.named(fmt.Errorf("stopped waiting for the file: %w", ctx.Err()))
}

// ping only reads while all is well. After a write has failed, it tries one of
// the same size, because free pages may be too scattered to hold it.
func (f *file) ping(ctx context.Context) error {
	size := f.probeSize.Load()
	if size == 0 {
		return f.tryRead(ctx)
	}
	err := f.update(ctx, demand{size: size, spare: minProbe}, func(t table) error {
		// It expires at once, so a sweep frees it if we do not get to.
		return write(t, probeKey, Change{Set: []Pair{{"filler", make([]byte, size)}}, TTL: time.Millisecond})
	})
	if err != nil {
		return err
	}
	f.probeSize.CompareAndSwap(size, 0)
	return f.update(ctx, demand{frees: true}, func(t table) error { return t.drop(probeKey) })
}

func (f *file) own(value []byte) []byte { return bytes.Clone(value) }

func (f *file) named(err error) error { return fmt.Errorf("%s: %w", f.path, err) }

func (f *file) Close() error { return f.closeOnce() }

func (f *file) close() error {
	f.end(f.named(errClosed))
	if f.locksStuck.Load() {
		return f.handle.Close()
	}
	closed := make(chan error, 1)
	go func() {
		<-f.writerDone
		closed <- f.db.Load().Close()
	}()
	select {
	case err := <-closed:
		return errors.Join(err, f.handle.Close())
	case <-time.After(closeTimeout):
		return errors.Join(f.named(errors.New("stopped waiting for the file to close")), f.handle.Close())
	}
}
