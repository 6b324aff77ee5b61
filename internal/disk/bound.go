package disk

import (
	"os"
	"path/filepath"
	"slices"
)

// MaxLogSize is the size from which a log is set aside.
const MaxLogSize = 8 << 20

// OpenLog opens a log to add to it. One that has grown large first replaces the one that was set aside before.
func OpenLog(path string) (*os.File, error) {
	if info, err := os.Stat(path); err != nil {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
	} else if info.Size() >= MaxLogSize {
		_ = os.Rename(path, path+".old") // Windows refuses while someone has it open, and a later call will do it.
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// KeepNewest removes all but the newest files of a folder. What it cannot remove is left for the next call.
func KeepNewest(dir string, count int) {
	entries, _ := os.ReadDir(dir)
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files[min(len(files), count):] {
		_ = os.Remove(filepath.Join(dir, file.Name()))
	}
}
