package kv

import (
	"iter"

	bolt "go.etcd.io/bbolt"
)

// The file has one top-level bucket, named for its format, with a bucket for
// each hash. bbolt rewrites a value whenever a neighbour changes, so a large
// one sits alone in a bucket of its own, under largeKey.
var (
	formatBucket  = []byte("statefuld:2") // An earlier release refuses a file with this name in it.
	format1Bucket = []byte("statefuld:1")
	largeKey      = []byte("v")
)

const largeValue = 16 << 10

// buckets is the table of one transaction on the file.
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

func (b buckets) fields(key, start string) iter.Seq[string] {
	return func(yield func(string) bool) {
		hash := b.root.Bucket([]byte(key))
		if hash == nil {
			return
		}
		cursor := hash.Cursor()
		name, _ := cursor.Seek([]byte(start))
		for name != nil && yield(string(name)) {
			name, _ = cursor.Next()
		}
	}
}
