package kv

import (
	"errors"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"
)

// compactStep is how much is written between commits, and so about how much memory is used.
const compactStep = 8 << 20

// CompactFile writes the live data of a file store, which nobody has open, to a new
// file. Free pages are left behind, and with them the text that was deleted.
func CompactFile(source, target string) error {
	return guarded(func() (err error) {
		from, err := bolt.Open(source, fileMode, &bolt.Options{ReadOnly: true, Timeout: lockTimeout})
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, from.Close()) }()
		to, err := bolt.Open(target, fileMode, &bolt.Options{Timeout: lockTimeout})
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, to.Close()) }()
		to.AllocSize = 0 // By default, the file would end in up to 16 MiB that hold nothing.
		return bolt.Compact(to, from, compactStep)
	})
}

// ReplaceFile renames a file over another, so that the change lasts through a power cut.
func ReplaceFile(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	// Not every system can sync a folder, and the rename has been made all the same.
	if folder, err := os.Open(filepath.Dir(to)); err == nil {
		_ = errors.Join(folder.Sync(), folder.Close())
	}
	return nil
}
