package autostart

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/statefuld/statefuld/internal/disk"
)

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
		return disk.Replace(f.path, f.content)
	}
	path, err := disk.FollowLinks(f.path)
	if err == nil {
		err = os.Remove(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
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
