package autostart

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// ReplaceFile writes a file in one step, so that no reader finds half of it. It keeps
// a symbolic link and the file's mode. A new file is the user's alone.
func ReplaceFile(path string, content []byte) error {
	path = followLinks(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".statefuld-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if info, missing := os.Stat(path); missing == nil {
		err = errors.Join(err, draft.Chmod(info.Mode().Perm()))
	}
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// followLinks returns the file that a path leads to. Unlike filepath.EvalSymlinks, it does not need that file to exist.
func followLinks(path string) string {
	for range 40 {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}

// A file is the content that a path has or should have. With nil, it does not exist.
type file struct {
	path    string
	content []byte
}

func readFile(path string) (file, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return file{path, content}, err
}

func (f file) save() error {
	if f.content != nil {
		return ReplaceFile(f.path, f.content)
	}
	if err := os.Remove(followLinks(f.path)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// An undoList has files as they were before they were changed.
type undoList []file

func (u *undoList) save(files ...file) error {
	for _, f := range files {
		old, err := readFile(f.path)
		if err == nil {
			err = f.save()
		}
		if err != nil {
			return fmt.Errorf("cannot write %s: %w", f.path, err)
		}
		*u = append(*u, old)
	}
	return nil
}

func (u *undoList) undo() (err error) {
	for _, f := range slices.Backward(*u) {
		err = errors.Join(err, f.save())
	}
	return err
}
