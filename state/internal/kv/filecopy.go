package kv

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"
)

// ErrGaveWay is the error of a copy that was given up so that writes could go on.
// Another attempt is likely to succeed.
var ErrGaveWay = errors.New("the store had to grow while it was being copied")

// CopyFile gives save the bytes of a file store as they were at one moment. It
// returns [ErrGaveWay] once it has held up the store for as long as patience.
//
// A copy is one long read, beside which others read and write. But bbolt must map
// the file anew each time that it doubles, and then everyone waits for all reads to end.
func CopyFile(ctx context.Context, b Backend, patience time.Duration, save func(io.Reader) error) error {
	l, _ := b.(local)
	f, isFile := l.engine.(*file)
	if !isFile {
		return errors.New("only a file store can be copied")
	}
	// Closing the pipe ends the read at once, even if save is stuck on a slow disk.
	r, w := io.Pipe()
	ctx, cancel := context.WithCancel(ctx)
	var workers sync.WaitGroup
	workers.Go(func() { w.CloseWithError(f.writeSnapshot(ctx, w)) })
	workers.Go(func() { w.CloseWithError(f.awaitHoldUp(ctx, patience)) })
	err := errors.Join(save(r), r.Close())
	cancel()
	workers.Wait()
	return err
}

func (f *file) writeSnapshot(ctx context.Context, w io.Writer) error {
	tx, err := f.begin(false)
	if err != nil {
		return err
	}
	err = guarded(func() error {
		_, err := tx.WriteTo(w)
		return err
	})
	if err := errors.Join(err, tx.Rollback()); err != nil {
		return f.explainDamage(err)
	}
	// If the file was cut or overwritten meanwhile, the copy must not pass for a good one.
	return f.tryRead(ctx)
}

// awaitHoldUp returns when a read has had to wait for as long as patience, or has failed.
func (f *file) awaitHoldUp(ctx context.Context, patience time.Duration) error {
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
		bounded, cancel := context.WithTimeout(ctx, patience)
		err := f.tryRead(bounded)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return ErrGaveWay
		} else if err != nil {
			return err
		}
	}
}

func (f *file) tryRead(ctx context.Context) error {
	return f.view(ctx, func(table) error { return nil })
}
