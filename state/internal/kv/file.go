package kv

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// The file has one top-level bucket, named for its format, with a bucket for
// each hash. bbolt rewrites a value whenever a neighbour changes, so a large
// one sits alone in a bucket of its own, under largeKey.
var (
	formatBucket = []byte("statefuld:1")
	largeKey     = []byte("v")
)

const largeValue = 16 << 10

var errDamaged = errors.New("the file is damaged or is no statefuld store; restore it, or move it away to start afresh")

// OpenFile opens or creates a bbolt file that only its owner can read.
func OpenFile(path string) (Backend, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	f := &file{}
	err := guarded(func() error { return f.open(path) })
	if errors.Is(err, bolterrors.ErrTimeout) {
		err = errors.New("another process has the file open; replicas can share Redis, but not a file")
	}
	if err != nil {
		if f.db != nil {
			err = errors.Join(err, f.db.Close())
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return local{f}, nil
}

type file struct{ db *bolt.DB }

func (f *file) open(path string) error {
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: 200 * time.Millisecond, FreelistType: bolt.FreelistMapType})
	if _, denied := errors.AsType[*fs.PathError](err); denied || errors.Is(err, bolterrors.ErrTimeout) {
		return err
	} else if err != nil {
		return fmt.Errorf("%w (%w)", errDamaged, err)
	}
	f.db = db
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return db.Update(func(tx *bolt.Tx) error {
		if info.Size() < tx.Size() {
			return fmt.Errorf("%w (it is cut short)", errDamaged)
		}
		if name, _ := tx.Cursor().First(); name != nil && !bytes.Equal(name, formatBucket) {
			return fmt.Errorf("the file has the format %.20q, and this version reads %q", name, formatBucket)
		}
		root, err := tx.CreateBucketIfNotExists(formatBucket)
		if err != nil {
			return err
		}
		return visit(root)
	})
}

// visit touches every page that holds keys, so that damage shows at the start.
// Damage inside a value is caught by its checksum, when it is read.
func visit(b *bolt.Bucket) error {
	return b.ForEachBucket(func(name []byte) error { return visit(b.Bucket(name)) })
}

// guarded turns the ways in which bbolt meets a damaged page into an error.
func guarded(do func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%w (%.100v)", errDamaged, p)
		}
	}()
	return do()
}

func (f *file) view(do func(table) error) error { return transact(f.db.View, do) }

func (f *file) update(_ int64, do func(table) error) error { return transact(f.db.Update, do) }

func transact(begin func(func(*bolt.Tx) error) error, do func(table) error) error {
	return guarded(func() error {
		return begin(func(tx *bolt.Tx) error { return do(buckets{tx.Bucket(formatBucket)}) })
	})
}

func (f *file) own(value []byte) []byte { return bytes.Clone(value) }

func (f *file) Close() error { return f.db.Close() }

type buckets struct{ root *bolt.Bucket }

func (b buckets) get(key, field string) []byte {
	hash := b.root.Bucket([]byte(key))
	if hash == nil {
		return nil
	}
	if large := hash.Bucket([]byte(field)); large != nil {
		return large.Get(largeKey)
	}
	return hash.Get([]byte(field))
}

func (b buckets) set(key, field string, value []byte) error {
	hash, err := b.root.CreateBucketIfNotExists([]byte(key))
	if err != nil {
		return err
	}
	if err := b.delete(key, field); err != nil {
		return err
	}
	if len(value) < largeValue {
		return hash.Put([]byte(field), value)
	}
	large, err := hash.CreateBucket([]byte(field))
	if err != nil {
		return err
	}
	return large.Put(largeKey, value)
}

func (b buckets) delete(key, field string) error {
	switch hash := b.root.Bucket([]byte(key)); {
	case hash == nil:
		return nil
	case hash.Bucket([]byte(field)) != nil:
		return hash.DeleteBucket([]byte(field))
	default:
		return hash.Delete([]byte(field))
	}
}

func (b buckets) drop(key string) error {
	if b.root.Bucket([]byte(key)) == nil {
		return nil
	}
	return b.root.DeleteBucket([]byte(key))
}

func (b buckets) keys() []string {
	var keys []string
	cursor := b.root.Cursor()
	for key, _ := cursor.First(); key != nil; key, _ = cursor.Next() {
		keys = append(keys, string(key))
	}
	return keys
}
