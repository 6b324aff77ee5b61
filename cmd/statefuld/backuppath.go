package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// prepareBackup checks the flags for backups before the store is opened. It
// returns the file that backups go to, with its links followed, or "" for none.
func (c *serveCmd) prepareBackup(log *slog.Logger) (path string, err error) {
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
	_ = os.MkdirAll(filepath.Dir(c.Store), 0o700) // Opening the store reports a failure.
	if path, err = followLinks(strings.TrimSpace(*c.Backup)); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the folder for %s does not exist; make it first", *c.Backup)
	} else if err != nil {
		return "", err
	}
	if err := checkBackupPath(path, c.Store); err != nil {
		return "", err
	}
	return path, keepOlderBackup(path, c.Store, log)
}

// followLinks returns the absolute path at which a file is, or would be made.
func followLinks(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		return filepath.Abs(resolved)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	folder, name := filepath.Split(path)
	if folder, err = filepath.EvalSymlinks(folder + "."); err != nil {
		return "", err
	}
	target, err := os.Readlink(path)
	switch {
	case err != nil: // It is no link.
		return filepath.Abs(filepath.Join(folder, name))
	case filepath.IsAbs(target):
		return followLinks(target)
	}
	return followLinks(folder + string(filepath.Separator) + target)
}

func checkBackupPath(path, store string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; name one, such as backup.db", path)
	}
	// A backup is made by way of two files beside it.
	if isSameFile(path, store) || isSameFile(path+".snapshot", store) || isSameFile(path+".partial", store) {
		return fmt.Errorf("%s would overwrite the store itself; name another file", path)
	}
	probe, err := os.CreateTemp(filepath.Dir(path), ".statefuld-")
	if err != nil {
		return fmt.Errorf("cannot write to its folder: %w", err)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// isSameFile reports whether two paths lead to one file, which need not exist yet.
func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	a, errA = followLinks(a)
	b, errB = followLinks(b)
	return errA == nil && errB == nil && a == b
}

// keepOlderBackup is for a server that starts after its store was lost. It would
// make an empty store, and at once copy that over the only backup.
func keepOlderBackup(path, store string, log *slog.Logger) error {
	if hasContent(store) || !hasContent(path) {
		return nil
	}
	kept := path + ".before-" + time.Now().UTC().Format("20060102T150405.000Z")
	if err := os.Rename(path, kept); err != nil {
		return err
	}
	log.Warn("the store is new, so the backup of an earlier one was set aside; restore it or delete it", "file", kept)
	return nil
}

func hasContent(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}
