// Package disk keeps the small files that several statefuld processes of one user
// share. It knows where they belong, and how to change them while others read or write.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Replace writes a file in one step, so that no reader finds half of it. It keeps
// a symbolic link and the file's mode. A new file or folder is the user's alone.
func Replace(path string, content []byte) error {
	var drafts Drafts
	defer drafts.Discard()
	if _, err := drafts.Add(path, content, ModeOf(path)); err != nil {
		return err
	}
	return drafts.Commit()
}

// ModeOf returns the permissions of a file, or those of a private one if it does not exist.
func ModeOf(path string) fs.FileMode {
	if info, err := os.Stat(path); err == nil {
		return info.Mode().Perm()
	}
	return 0o600
}

// Drafts are whole on the disk, each beside the file that it will replace, so a full
// disk or a read-only folder shows before anything changes. They must be discarded.
type Drafts []draft

type draft struct{ path, target string }

// Add writes what is to replace a file, and returns the path of that draft.
func (d *Drafts) Add(path string, content []byte, mode fs.FileMode) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	target, err := FollowLinks(path) // A link into someone's dotfiles stays a link.
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp(filepath.Dir(target), ".statefuld-*.tmp")
	if err != nil {
		return "", err
	}
	*d = append(*d, draft{file.Name(), target})
	_, err = file.Write(content)
	return file.Name(), errors.Join(err, file.Chmod(mode), file.Sync(), file.Close())
}

// Commit puts the drafts in place, in the order in which they were added.
func (d *Drafts) Commit() error {
	for _, f := range *d {
		if err := os.Rename(f.path, f.target); err != nil {
			return err
		}
	}
	return nil
}

// Discard removes the drafts that were not committed.
func (d *Drafts) Discard() {
	for _, f := range *d {
		_ = os.Remove(f.path) // One that was committed is gone.
	}
}

// FollowLinks returns the absolute path at which a file is, or would be made.
func FollowLinks(path string) (string, error) {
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
		return FollowLinks(target)
	}
	return FollowLinks(folder + string(filepath.Separator) + target)
}
