package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/statefuld/statefuld/internal/disk"
)

// editWait bounds how long an edit waits for others of the same file.
const editWait = 30 * time.Second

// EditText replaces a file's text with what change makes of it. A reader sees the old file or
// the new one, and edits that run at once take turns. The file keeps its encoding, mode and
// owner. One that is missing is made, for its owner alone. The path must not be a link.
func EditText(ctx context.Context, path string, change func(text string) (string, error)) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	// The file itself cannot hold the lock, because each edit puts another in its place.
	lockPath := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".lock")
	unlock, err := disk.Lock(ctx, lockPath, editWait)
	if err != nil {
		return fmt.Errorf("cannot take a lock in its folder: %w", withoutPath(err))
	}
	defer unlock()

	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return replace(path, nil, nil, change)
	} else if err != nil {
		return withoutPath(err)
	}
	_ = giveOwnerOf(info, lockPath) // After an edit by root, the file's owner can still take the lock.
	if info.Size() > maxFileSize {
		return fmt.Errorf("the file is larger than %d MiB", maxFileSize>>20)
	}
	original, err := os.ReadFile(path)
	if err != nil {
		return withoutPath(err)
	}
	return replace(path, info, original, change)
}

// replace writes the changed text over a file. info is nil if there is none yet.
func replace(path string, info fs.FileInfo, original []byte, change func(string) (string, error)) error {
	encoding := encodingOf(original)
	text, err := encoding.NewDecoder().String(string(original))
	if again, _ := encoding.NewEncoder().Bytes([]byte(text)); err != nil || text != "" && !bytes.Equal(again, original) {
		return errors.New("it is not in the encoding that its byte order mark names; save it as UTF-8")
	}
	if text, err = change(text); err != nil {
		return err
	}
	content, err := encoding.NewEncoder().Bytes([]byte(text))
	if err != nil {
		return err
	}
	var files disk.Drafts
	defer files.Discard()
	draft, err := files.Add(path, content, disk.ModeOf(path))
	if err != nil {
		return withoutPath(err)
	}
	if info != nil {
		if err := giveOwnerOf(info, draft); err != nil {
			return fmt.Errorf("cannot keep its owner and group; run this as root: %w", withoutPath(err))
		}
	}
	return files.Commit()
}
