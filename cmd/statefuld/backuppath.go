package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/disk"
	"github.com/statefuld/statefuld/state"
)

// prepareBackup checks the flags for backups before the store is opened. It
// returns the file that backups go to, with its links followed, or "" for none.
func (c *serveCmd) prepareBackup(ctx context.Context, log *slog.Logger) (path string, err error) {
	switch {
	case c.Backup == nil && c.BackupEvery != span(time.Hour):
		return "", errors.New("give it a file, or leave out --backup-every")
	case c.Backup == nil:
		return "", nil
	case strings.TrimSpace(*c.Backup) == "":
		return "", errors.New("it is set, but is empty")
	case c.Store == "memory":
		return "", errors.New("it copies a file store, and --store is memory")
	case isRedisURL(c.Store):
		return "", errors.New("it copies a file store, and --store is Redis; use Redis's own snapshots")
	}
	// The store would make its folder later, and the backup may be meant to lie beside it.
	if !c.Check {
		_ = os.MkdirAll(filepath.Dir(c.Store), 0o700) // Opening the store reports a failure.
	}
	given := strings.TrimSpace(*c.Backup)
	if path, err = disk.FollowLinks(given); errors.Is(err, fs.ErrNotExist) {
		if c.Check && isMadeForStore(given, c.Store) {
			return given, nil
		}
		return "", fmt.Errorf("the folder for %s does not exist; make it first", *c.Backup)
	} else if err != nil {
		return "", err
	}
	if err := checkBackupPath(path, c.Store); err != nil || c.Check {
		return path, err
	}
	return path, backupFiles{path, c.Store}.setAsideIfStoreIsLost(ctx, log)
}

func checkBackupPath(path, store string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; name one, such as backup.db", path)
	}
	// A backup is made by way of two files beside it.
	if isSameFile(path, store) || isSameFile(path+".snapshot", store) || isSameFile(path+".partial", store) {
		return fmt.Errorf("%s would overwrite the store itself; name another file", path)
	}
	return checkCanWriteIn(filepath.Dir(path))
}

// isMadeForStore reports whether a backup lies in a folder that a start would make for the store, and is not the store.
func isMadeForStore(path, store string) bool {
	path, errPath := filepath.Abs(path)
	store, errStore := filepath.Abs(store)
	return errPath == nil && errStore == nil && path != store && strings.HasPrefix(store, filepath.Dir(path)+string(filepath.Separator))
}

// isSameFile reports whether two paths lead to one file, which need not exist yet.
func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	a, errA = disk.FollowLinks(a)
	b, errB = disk.FollowLinks(b)
	return errA == nil && errB == nil && a == b
}

// maxLostStores bounds the copies that are never deleted, for a store that is lost at every start.
const maxLostStores = 3

// setAsideIfStoreIsLost is for a server that starts after its store was lost. Its backup is
// all that is left, so it gets a name under which it stays until someone has seen to it.
func (b backupFiles) setAsideIfStoreIsLost(ctx context.Context, log *slog.Logger) error {
	if hasContent(b.store) || !hasContent(b.path) {
		return nil
	}
	if mayHoldData, err := state.PrepareToKeep(ctx, b.path, log); err != nil || !mayHoldData {
		return err
	}
	times, err := b.copies(lostStoreCopy)
	if err != nil {
		return err
	}
	if len(times) >= maxLostStores {
		log.Warn("the store is new again, and its backup is kept only as an earlier copy; restore or delete those that were set aside", "files", b.path+lostStoreCopy+"*")
		return nil
	}
	kept := b.nameOf(lostStoreCopy, time.Now())
	if err := os.Rename(b.path, kept); err != nil {
		return err
	}
	log.Warn("the store is new, so the backup of an earlier one was set aside; restore it or delete it", "file", kept)
	return nil
}

func hasContent(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}
