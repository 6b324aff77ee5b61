package kv

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"

	bolt "go.etcd.io/bbolt"
)

// A Summary tells what a file holds. Files with the same data have equal summaries, however their pages lie.
type Summary struct {
	IsFormat1, HasData bool
	digest             [sha256.Size]byte
}

// SummarizeFile reads all of a file store that nobody is writing to.
func SummarizeFile(path string) (s Summary, err error) {
	err = guarded(func() (err error) {
		db, err := bolt.Open(path, fileMode, &bolt.Options{ReadOnly: true, Timeout: lockTimeout})
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, db.Close()) }()
		return db.View(func(tx *bolt.Tx) error {
			s.IsFormat1 = tx.Bucket(format1Bucket) != nil
			sum := sha256.New()
			err := tx.ForEach(func(_ []byte, root *bolt.Bucket) error {
				first, _ := root.Cursor().First()
				s.HasData = s.HasData || first != nil
				return hashBucket(sum, root)
			})
			sum.Sum(s.digest[:0])
			return err
		})
	})
	return s, err
}

func hashBucket(sum hash.Hash, b *bolt.Bucket) error {
	defer fmt.Fprint(sum, "end")
	return b.ForEach(func(name, value []byte) error {
		fmt.Fprintf(sum, "%d %s %d ", len(name), name, len(value))
		if value == nil {
			return hashBucket(sum, b.Bucket(name))
		}
		_, err := sum.Write(value)
		return err
	})
}
