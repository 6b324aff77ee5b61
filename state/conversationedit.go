package state

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/statefuld/statefuld/state/internal/kv"
)

// contentionLimit bounds a wait for a conversation that others are using: in this
// process's queue, and again in the race against other replicas.
const contentionLimit = 30 * time.Second

var errContended = fmt.Errorf("%w: too many requests are using one conversation", ErrUnavailable)

// An edit is one change to a conversation, which is made at most once however
// often it is tried.
type edit struct {
	id string

	// What the last try wrote: its revision, and its step if it changed the items.
	revision string
	step     int
}

// madeAlready reports whether a try was made although its reply was lost, given
// the head and the journal's entry for the edit's step.
func (e *edit) madeAlready(c *conversationState, entry journalEntry) bool {
	return entry.Edit == e.id || e.revision != "" && e.revision == c.Revision
}

func newEdit() *edit { return &edit{id: rand.Text()} }

// An editFunc changes a head, and returns the records to write with it.
type editFunc func(*conversationState) ([]numberedRecord, error)

// editConversation makes an edit, and starts again if another replica's came
// between. It returns the head as the edit left it, or a later one.
func (s *Store) editConversation(ctx context.Context, tenant, id string, e *edit, change editFunc) (*conversationState, error) {
	c, err := locateConversation(tenant, id)
	if err != nil {
		return nil, err
	}
	err = s.conversations.do(ctx, c.key, func() error { return s.tryEdit(ctx, c, e, change) })
	return c, err
}

func (s *Store) tryEdit(ctx context.Context, c *conversationState, e *edit, change editFunc) error {
	retries, writeFailed := newBackoff(), false
	for {
		entry, err := s.reread(ctx, c, e.step)
		if err != nil || e.madeAlready(c, entry) {
			return err
		}
		checked := c.Revision
		records, err := change(c)
		if e.step != 0 && c.Revision != checked {
			continue // change moved on to a later head, which an earlier try may have made
		}
		if err != nil {
			return err
		}
		err = s.writeEdit(ctx, c, e, records)
		switch {
		case isAway(err) && !writeFailed:
			// The write may have been made. A client that is told it failed would
			// send it again, so look once more.
			writeFailed = true
		case conflictOf(err) == "":
			return err
		}
		if err := retries.wait(ctx); err != nil {
			return err
		}
	}
}

// writeEdit writes a changed head and its records, and keeps the cached view in step.
func (s *Store) writeEdit(ctx context.Context, c *conversationState, e *edit, records []numberedRecord) error {
	before := c.itemsRevision()
	pairs := c.revise(records, e.id)
	e.revision = c.Revision
	if len(records) > 0 {
		e.step = c.step()
	}
	removes := len(records) == 1 && records[0].rewritten
	err := s.apply(ctx, c.key, kv.Change{If: []kv.Guard{kv.Equal(conversationField, c.stored)}, Set: pairs, Overdraw: removes})
	if err != nil {
		return err
	}
	if v := s.cachedView(c); v != nil && v.revision == before {
		s.cache.drop(c.viewKey())
		if v.apply(c.place, records) == nil {
			v.label(c)
			s.keepView(c, v)
		}
	}
	return nil
}
