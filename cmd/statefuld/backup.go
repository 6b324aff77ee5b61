package main

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/statefuld/statefuld/state"
)

// backupTimeout bounds one backup, and so how long the last one can delay the exit.
const backupTimeout = 30 * time.Minute

// startBackups makes a backup now and at each interval, until ctx ends. The function
// that it returns makes the last one, and must be called before the store is closed.
func (c *serveCmd) startBackups(ctx context.Context, store *state.Store, path string, log *slog.Logger) (finish func() error) {
	if path == "" {
		return func() error { return nil }
	}
	files := backupFiles{path, c.Store}
	running, stop := context.WithCancel(ctx)
	var worker sync.WaitGroup
	worker.Go(func() { backUpEvery(running, time.Duration(c.BackupEvery), store, files, log) })
	return func() error {
		stop()
		worker.Wait()
		if err := backUp(context.WithoutCancel(ctx), store, files, log); err != nil {
			return fmt.Errorf("--backup: the backup at exit failed, and the last one stays: %w", err)
		}
		return nil
	}
}

// backUpEvery counts each interval from the end of a backup, so that a slow disk gets a rest.
func backUpEvery(ctx context.Context, interval time.Duration, store *state.Store, files backupFiles, log *slog.Logger) {
	for isStart := true; ; isStart = false {
		if err := backUp(ctx, store, files, log); err != nil && ctx.Err() == nil {
			log.Error("the backup failed, and the last one stays", "file", files.path, "error", err)
		}
		if !isStart { // It follows a failure too, which may have been for want of room.
			if err := files.thin(); err != nil {
				log.Error("cannot delete earlier copies of the backup", "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}

func backUp(ctx context.Context, store *state.Store, files backupFiles, log *slog.Logger) error {
	ctx, cancel := context.WithTimeout(ctx, backupTimeout)
	defer cancel()
	start := time.Now()
	if err := store.BackupKeeping(ctx, files.path, files.keep); err != nil {
		return err
	}
	log.Info("backup written", "file", files.path, "took", time.Since(start).Round(time.Millisecond))
	return nil
}
