package state

import (
	"context"
	"fmt"
	"strconv"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// The fields of a tree's hash, besides its records.
const (
	headPrefix     = "h:" // and a node
	settingsPrefix = "s:" // and a settingsName
	endingPrefix   = "e:" // and a node: the head to show while a finished run is added to its conversation
	liveField      = "live"
	sizeField      = "size"
)

func recordField(node string) string { return kv.RecordPrefix + node }

// A head makes a record a response. Deleting the response removes the head, and
// leaves the record to its descendants.
type head struct {
	Status   Status        `json:"status,omitzero"`
	Record   string        `json:"record"`          // the node whose record ends its context
	Size     int64         `json:"size"`            // of that context
	Logged   bool          `json:"logged,omitzero"` // it ran in the background, and may have a log
	Settings string        `json:"settings,omitzero"`
	Response rawjson.Value `json:"response,omitzero"`
}

// A foundHead is a response's head, with where it is and what was read along with it.
type foundHead struct {
	head
	place
	id       wire.ID
	stored   []byte // the head as it is stored, for guards; encoding it again would give other bytes
	treeSize int64
	ending   bool   // The stored head is finished, and head is the running one that is shown for it.
	oldKey   string // It is set if an old replica is running the response, whose head is still in format 1 at this key.
}

// unreadHead locates a response whose id is not known. It gives keys and fields, but can read and write no value.
func unreadHead(key, node string) *foundHead {
	return &foundHead{place: place{key: key}, id: wire.ID{Node: node}}
}

func (f *foundHead) field() string { return headPrefix + f.id.Node }

func (f *foundHead) endingField() string { return endingPrefix + f.id.Node }

func (f *foundHead) settingsField() string { return settingsPrefix + f.Settings }

func (f *foundHead) unchanged() kv.Guard { return kv.Equal(f.field(), f.stored) }

func (s *Store) readHead(ctx context.Context, tenant string, id wire.ID) (*foundHead, error) {
	f := &foundHead{id: id, place: placeOf(tenant, id)}
	values, oldRun, err := s.getHead(ctx, tenant, id, f.key, f.field(), sizeField, f.endingField())
	if err != nil || oldRun != nil {
		return oldRun, err
	}
	f.stored = values[0]
	f.treeSize, _ = strconv.ParseInt(string(values[1]), 10, 64) // A wrong size only changes when the tree gets a successor.
	if err := f.decodeHead(f.field(), f.stored, &f.head); err != nil || f.Status != Finished || values[2] == nil {
		return f, err
	}
	f.head, f.ending = head{}, true
	return f, f.decodeHead(f.field(), values[2], &f.head)
}

// The label of a response's head tells a move between tenants whether there is a run to wait for, and a log to take along.
const runningLabel, endedLabel = "running", "ended"

// encodeHead returns the stored form of a response's head. Its copies in other fields are the same bytes.
func (p place) encodeHead(node string, h head) []byte {
	var label string
	switch {
	case h.Status == Running:
		label = runningLabel
	case h.Logged:
		label = endedLabel
	}
	return p.vault.Encrypt(headPrefix+node, []byte(label), rawjson.Marshal(h))
}

// settingsName returns the name under which a tree keeps the settings that have a SHA-256, given in hex.
func (p place) settingsName(digest string) string { return p.vault.Digest(digest) }

// decodeHead reads the head of a response or of a conversation, which was encoded for a field.
func (p place) decodeHead(field string, stored []byte, into any) error {
	content, err := p.decrypt(field, stored)
	if err != nil {
		return err
	}
	if rawjson.Unmarshal(content, into) != nil {
		return fmt.Errorf("%w: a head is damaged", errUnreadable)
	}
	return nil
}

// replaceHead writes h in place of the head that f saw, if it is still there.
func (s *Store) replaceHead(ctx context.Context, f *foundHead, h head) error {
	c := kv.Change{
		If:     []kv.Guard{f.unchanged()},
		Set:    []kv.Pair{{Field: f.field(), Value: f.encodeHead(f.id.Node, h)}},
		Delete: []string{f.endingField()},
	}
	if f.ending {
		c.If = append(c.If, kv.Present(f.endingField()))
	}
	return s.apply(ctx, f.key, c)
}
