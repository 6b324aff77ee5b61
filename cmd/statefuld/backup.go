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
	running, stop := context.WithCancel(ctx)
	var worker sync.WaitGroup
	worker.Go(func() { backUpEvery(running, time.Duration(c.BackupEvery), store, path, log) })
	return func() error {
		stop()
		worker.Wait()
		if err := backUp(context.WithoutCancel(ctx), store, path, log); err != nil {
			return fmt.Errorf("--backup: the backup at exit failed, and the last one stays: %w", err)
		}
		return nil
	}
}

// backUpEvery counts each interval from the end of a backup, so that a slow disk gets a rest.
func backUpEvery(ctx context.Context, interval time.Duration, store *state.Store, path string, log *slog.Logger) {
	for {
		if err := backUp(ctx, store, path, log); err != nil && ctx.Err() == nil {
			log.Error("the backup failed, and the last one stays", "file", path, "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}

func backUp(ctx context.Context, store *state.Store, path string, log *slog.Logger) error {
	ctx, cancel := context.WithTimeout(ctx, backupTimeout)
	defer cancel()
	start := time.Now()
	if err := store.Backup(ctx, path); err != nil {
		return err
	}
	log.Info("backup written", "file", path, "took", time.Since(start).Round(time.Millisecond))
	return nil
}
