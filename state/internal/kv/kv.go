// Package kv gives package state its storage: hashes that expire, and that are
// changed atomically if their guards hold. Memory, a bbolt file and Redis each
// provide this, and hold the same bytes.
package kv

import (
	"bytes"
	"context"
	"errors"
	"time"
)

// ErrFull is wrapped by the error of a write that was refused for want of room,
// or because the back end is read-only. Nothing was changed, and reads still work.
var ErrFull = errors.New("the store takes no writes")

// A Backend holds hashes. It is safe for concurrent use. Values are never empty,
// and nobody changes one after handing it over.
type Backend interface {
	// Get returns the values of fields, nil where there is none.
	Get(ctx context.Context, key string, fields ...string) ([][]byte, error)

	// Walk returns the record of a node, then that of its parent, and so on. It
	// stops at a root, at a missing record, at limit records, or past WalkBytes.
	Walk(ctx context.Context, key, node string, limit int) ([][]byte, error)

	// Apply makes a whole change, or none of it and returns a *Conflict. A lost
	// reply can make a back end repeat the change, so it must be guarded or harmless.
	Apply(ctx context.Context, key string, c Change) error

	// Keys calls visit with each key that has a prefix, and stops at its first error.
	// A key may come twice, and one that is added meanwhile may not come at all.
	Keys(ctx context.Context, prefix string, visit func(key string) error) error

	// Fields returns a page of a hash's fields that have a prefix, and the cursor of the
	// next page. The cursor "" is both the start and the end. Pages may be empty, and may overlap.
	Fields(ctx context.Context, key, prefix, cursor string) (page []Pair, next string, err error)

	// Life returns how long a hash has left. It is zero if the hash does not expire.
	Life(ctx context.Context, key string) (life time.Duration, exists bool, err error)

	// Sweep frees what has expired.
	Sweep(ctx context.Context) error

	// Ping fails unless the back end can be reached and would take a write.
	Ping(ctx context.Context) error
	Close() error
}

// Walk needs this much of a record's layout to find its parent. On Redis the walk
// runs in walk.lua, which must agree with these.
const (
	// A node's record is in the field named by RecordPrefix followed by the node.
	RecordPrefix = "r:"
	// A record's bytes from LinkStart to LinkEnd name its parent, or are NoLink.
	LinkStart = 2
	LinkEnd   = LinkStart + len(NoLink)
	NoLink    = "----------------"
	// WalkBytes keeps one call from holding up the back end.
	WalkBytes = 4 << 20
)

// A Change is applied to one hash, in the order of its fields.
type Change struct {
	If     []Guard
	Set    []Pair
	Delete []string
	Add    []Counter     // the hash is dropped when one is lowered to zero
	TTL    time.Duration // the hash's new life; zero leaves it as it is
	Drop   bool
	Merge  bool // Set leaves a field that exists as it is, and TTL never shortens a life.

	// Overdraw gets the change past the limit of a full back end, as a removal does. It is for a copy whose original
	// is about to be deleted, and for a removal that does not look like one, since less content can compress to more bytes.
	Overdraw bool
}

// Size is the number of bytes that the change writes.
func (c Change) Size() (n int64) {
	for _, p := range c.Set {
		n += int64(len(p.Field) + len(p.Value))
	}
	return n
}

// Pair is a field and its value.
type Pair struct {
	Field string
	Value []byte
}

// Counter is an amount to add to a field that holds a decimal number.
type Counter struct {
	Field string
	N     int64
}

// A Guard is a condition on one field.
type Guard struct {
	Field string
	test  string // as apply.lua reads it: "+", "-" or "="
	value []byte // for "="
}

// Present holds if the field exists.
func Present(field string) Guard { return Guard{field, "+", nil} }

// Absent holds if the field does not exist.
func Absent(field string) Guard { return Guard{field, "-", nil} }

// Equal holds if the field has this value.
func Equal(field string, value []byte) Guard { return Guard{field, "=", value} }

// Unchanged holds if the field is as it was read: with that value, or absent if it had none.
func Unchanged(field string, read []byte) Guard {
	if len(read) == 0 {
		return Absent(field)
	}
	return Equal(field, read)
}

func (g Guard) holds(value []byte) bool {
	switch g.test {
	case "+":
		return value != nil
	case "-":
		return value == nil
	}
	return bytes.Equal(g.value, value)
}

// Conflict names the first guard that did not hold.
type Conflict struct{ Field string }

func (c *Conflict) Error() string { return "the field " + c.Field + " is not as expected" }
