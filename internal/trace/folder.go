package trace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/statefuld/statefuld/internal/wire"
)

// A folder has a file for each turn. It keeps nothing in memory and takes no lock, so any
// number of processes can share it, and one that is suspended holds up no other.
type folder struct {
	path     string
	maxSize  int64
	maxFiles int // which keeps the listing before each write quick
}

// folderIn returns our folder inside the one that the user named. That may be a shared
// one, whose mode is not ours to change.
func folderIn(dir string) folder {
	return folder{path: filepath.Join(dir, "statefuld-turns"), maxSize: 256 << 20, maxFiles: 2000}
}

// fileName matches our files: the time, the request's id, and the digits of the response's short id.
// So the listing is in order of time, and is the only index. A file is partial while it is being written.
var fileName = regexp.MustCompile(`^\d{8}T\d{6}\.\d{9}Z-(req_[a-z0-9]*)-([0-9a-f]*)\.json(\.partial)?$`)

func nameOf(turn *Turn) string {
	digits := turn.ID[max(0, len(turn.ID)-wire.NodeLen):]
	return fmt.Sprintf("%s-%s-%s.json", turn.Ended.UTC().Format("20060102T150405.000000000Z"), cmp.Or(turn.RequestID, "req_"), digits)
}

// A file is one of ours.
type file struct {
	fs.DirEntry
	requestID, digits string
	isPartial         bool
}

// create makes the folder, or makes sure that it is private.
func (f folder) create() error {
	if err := os.MkdirAll(f.path, 0o700); err != nil {
		return err
	}
	if info, err := os.Lstat(f.path); err != nil {
		return err
	} else if !info.IsDir() {
		return fmt.Errorf("%s is a link, and must be a folder", f.path)
	}
	return os.Chmod(f.path, 0o700) //nolint:gosec // It is a folder.
}

// files lists our files, oldest first.
func (f folder) files() (files []file, err error) {
	entries, err := os.ReadDir(f.path)
	for _, entry := range entries {
		if m := fileName.FindStringSubmatch(entry.Name()); m != nil && entry.Type().IsRegular() {
			files = append(files, file{entry, m[1], m[2], m[3] != ""})
		}
	}
	return files, err
}

func (f folder) write(turn *Turn) error {
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(turn); err != nil {
		return err
	}
	if err := f.create(); err != nil { // The user may have deleted it.
		return err
	}
	if err := f.prune(f.maxSize-int64(content.Len()), f.maxFiles-1); err != nil {
		return err
	}
	path := filepath.Join(f.path, nameOf(turn))
	partial := path + ".partial"
	if err := os.WriteFile(partial, content.Bytes(), 0o600); err != nil {
		_ = os.Remove(partial) // If it stays, it is pruned in its turn.
		return err
	}
	if err := os.Rename(partial, path); err != nil {
		return err
	}
	// Another process may have taken the same room. If this fails, so will the next write, which says why.
	_ = f.prune(f.maxSize, f.maxFiles)
	return nil
}

// prune deletes the oldest files, until the rest are within a size and a count.
func (f folder) prune(size int64, count int) error {
	files, err := f.files()
	if err != nil {
		return err
	}
	for _, file := range slices.Backward(files) {
		info, err := file.Info()
		if err == nil {
			if size, count = size-info.Size(), count-1; size < 0 || count < 0 {
				err = os.Remove(filepath.Join(f.path, file.Name()))
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // Another process may have been quicker.
			return err
		}
	}
	return nil
}

func (f folder) read(file file) (*Turn, error) {
	content, err := os.ReadFile(filepath.Join(f.path, file.Name()))
	if err != nil {
		return nil, err
	}
	var turn Turn
	if err := json.Unmarshal(content, &turn); err != nil || slices.Contains(turn.Calls, nil) {
		return nil, fmt.Errorf("the file %s is damaged", filepath.Join(f.path, file.Name()))
	}
	return &turn, nil
}
