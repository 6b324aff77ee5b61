package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
	"github.com/statefuld/statefuld/state/internal/vault"
)

// A conversation is stored as a chain of numbered records, a head and a journal.
// Every change replaces the head on condition that it is as it was read.
const (
	conversationField = "head"
	journalPrefix     = "j:" // and a step

	// conversationNode fills the node of a conversation's id, which has only one.
	conversationNode = "0000000000000000"

	// Deleting an item rewrites its record, so a large addition is split into several.
	maxRecordItems, maxRecordBytes = 100, 256 << 10
)

type conversationHead struct {
	Revision  string        `json:"revision"` // new at each change
	CreatedAt int64         `json:"created_at"`
	Metadata  rawjson.Value `json:"metadata"`
	Records   int           `json:"records"`
	Count     int           `json:"count"` // of positions, with the gaps that deleted items leave
	Size      int64         `json:"size"`
	Epoch     int           `json:"epoch"`         // the number of items that have been deleted
	Lock      string        `json:"lock,omitzero"` // the lease of the turn that may commit
	Last      *lastResponse `json:"last,omitzero"`

	// Journaled is the revision that last changed the items, which the journal has
	// under the current step. A release that keeps no journal drops it.
	Journaled string `json:"journaled,omitzero"`
}

// A conversationLabel is what is known of a conversation without its id, for those who measure or move a tenant.
type conversationLabel struct {
	Revision string `json:"revision"`
	Size     int64  `json:"size"`
	Last     string `json:"last,omitzero"` // the stored name of its last response's tree
}

// encodeConversation returns the stored form of a conversation's head.
func (p place) encodeConversation(h conversationHead) []byte {
	label := conversationLabel{Revision: h.Revision, Size: h.Size}
	if h.Last != nil {
		if last, ok := wire.ParseID(h.Last.ID); ok {
			label.Last = storedName(last)
		}
	}
	return p.vault.Encrypt(conversationField, rawjson.Marshal(label), rawjson.Marshal(h))
}

func labelOfConversation(stored []byte) (conversationLabel, error) {
	var label conversationLabel
	text, err := vault.Label(stored)
	if err == nil {
		err = rawjson.Unmarshal(text, &label)
	}
	return label, unreadable(err)
}

// step rises whenever the items change. If the store loses a write, the next
// change has the same step, so a step alone never says what the items are.
func (h *conversationHead) step() int { return h.Records + h.Epoch }

// itemsRevision is a random name for the items as they are. It is never used again.
func (h *conversationHead) itemsRevision() string { return cmp.Or(h.Journaled, h.Revision) }

// A journalEntry is written with each change to the items, under the step that
// the change reaches. It tells a writer whose reply was lost that its edit was
// made, and tells a reader whether its view is of the conversation's real past.
type journalEntry struct {
	Revision string `json:"revision"`
	Edit     string `json:"edit,omitzero"`
	Rewrote  int    `json:"rewrote,omitzero"` // the record from which an item was deleted
}

func journalField(step int) string { return journalPrefix + strconv.Itoa(step) }

// decodeJournalEntry returns the zero entry for one that is absent or damaged.
func (p place) decodeJournalEntry(step int, stored []byte) (entry journalEntry) {
	if content, err := p.decrypt(journalField(step), stored); err != nil || rawjson.Unmarshal(content, &entry) != nil {
		return journalEntry{}
	}
	return entry
}

// A conversationState is a head as it was read, and where it is.
type conversationState struct {
	conversationHead
	place
	tenant string
	id     wire.ID
	stored []byte
}

// locateConversation returns a conversation whose head has yet to be read.
func locateConversation(tenant, conversationID string) (*conversationState, error) {
	id, ok := wire.ParseID(conversationID)
	if !ok || id.Class != wire.Conversation || id.Node != conversationNode {
		return nil, ErrNotFound
	}
	return &conversationState{tenant: tenant, id: id, place: placeOf(tenant, id)}, nil
}

func (s *Store) readConversation(ctx context.Context, tenant, id string) (*conversationState, error) {
	c, err := locateConversation(tenant, id)
	if err == nil {
		_, err = s.reread(ctx, c, 0)
	}
	return c, err
}

// reread gives c the head as it is now, and returns what the journal has for a
// step at the same instant.
func (s *Store) reread(ctx context.Context, c *conversationState, step int) (journalEntry, error) {
	values, _, err := s.getHead(ctx, c.tenant, c.id, c.key, conversationField, journalField(step))
	if err != nil {
		return journalEntry{}, err
	}
	c.stored, c.conversationHead = values[0], conversationHead{}
	return c.decodeJournalEntry(step, values[1]), c.decodeHead(conversationField, c.stored, &c.conversationHead)
}

func (c *conversationState) public() *Conversation {
	return &Conversation{ID: c.id.String(), CreatedAt: time.Unix(c.CreatedAt, 0), Metadata: c.Metadata}
}

func (c *conversationState) viewKey() string { return c.key + ":view" }

// A numberedRecord is an encoded record of a conversation. The first has the number 1.
type numberedRecord struct {
	number    int
	encoded   []byte
	rewritten bool
}

func numberedNode(number int) string { return fmt.Sprintf("%0*x", wire.NodeLen, number) }

func (p place) encodeNumbered(number int, items []Item) numberedRecord {
	r := record{items: items}
	if number > 1 {
		r.parent = numberedNode(number - 1)
	}
	// Only a deletion writes a record that has a gap.
	return numberedRecord{number, p.encodeRecord(numberedNode(number), r), slices.ContainsFunc(items, isGap)}
}

// add notes items in the head, and returns the records to write with it.
func (c *conversationState) add(items []Item, limit int64) (records []numberedRecord, err error) {
	if slices.ContainsFunc(items, isGap) {
		return nil, errors.New("an item has no JSON")
	}
	c.Count += len(items)
	c.Size += weigh(items)
	if len(items) > 0 && c.Size > limit {
		return nil, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
	}
	for len(items) > 0 {
		n := fitInRecord(items)
		c.Records++
		records, items = append(records, c.encodeNumbered(c.Records, items[:n])), items[n:]
	}
	return records, nil
}

// fitInRecord returns how many of the first items go in one record: at least one.
func fitInRecord(items []Item) int {
	size := 0
	for i, item := range items {
		size += len(item.JSON)
		if i == maxRecordItems || i > 0 && size > maxRecordBytes {
			return i
		}
	}
	return len(items)
}

// revise gives a changed head a new revision, and returns all that must be
// written for the change: its records, their journal entry and the head.
func (c *conversationState) revise(records []numberedRecord, editID string) (pairs []kv.Pair) {
	c.Revision = uuid.NewString()
	entry := journalEntry{Revision: c.Revision, Edit: editID}
	for _, r := range records {
		pairs = append(pairs, kv.Pair{Field: recordField(numberedNode(r.number)), Value: r.encoded})
		if r.rewritten {
			entry.Rewrote = r.number
		}
	}
	if len(records) > 0 {
		c.Journaled = c.Revision
		field := journalField(c.step())
		pairs = append(pairs, kv.Pair{Field: field, Value: c.encrypt(field, rawjson.Marshal(entry))})
	}
	return append(pairs, kv.Pair{Field: conversationField, Value: c.encodeConversation(c.conversationHead)})
}
