package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// A view is a conversation's items in memory, as they were at one revision. It
// is changed in place, so only the goroutine at the front of the conversation's
// queue may use it.
type view struct {
	listing
	ends []int // for each record, the position after its last item

	revision    string // the head's itemsRevision
	step, epoch int
}

func (v *view) label(c *conversationState) {
	v.revision, v.step, v.epoch = c.itemsRevision(), c.step(), c.Epoch
}

// recordAt returns the number of the record that holds a position.
func (v *view) recordAt(position int) int {
	index, _ := slices.BinarySearch(v.ends, position+1)
	return index + 1
}

// span returns the positions of a record's items.
func (v *view) span(number int) (start, end int) {
	if number > 1 {
		start = v.ends[number-2]
	}
	return start, v.ends[number-1]
}

// apply takes in records that are rewritten, or new and in order.
func (v *view) apply(records []numberedRecord) error {
	for _, numbered := range records {
		r, err := decodeRecord(numbered.encoded)
		if err != nil {
			return err
		}
		if numbered.number > len(v.ends) {
			v.append(r.items)
			v.ends = append(v.ends, len(v.items))
			continue
		}
		start, end := v.span(numbered.number)
		if len(r.items) != end-start {
			return errDamagedRecord
		}
		v.overwrite(start, r.items)
	}
	return nil
}

func (s *Store) cachedView(c *conversationState) *view {
	v, _ := s.cache.kept(c.viewKey()).(*view)
	return v
}

func (s *Store) keepView(c *conversationState, v *view) {
	s.cache.keep(c.viewKey(), v, v.footprint(), s.opts.TransientRetention)
}

// viewConversation calls read with a conversation's items as they are now, and
// with whether they were all in memory. read must not keep the view.
func (s *Store) viewConversation(ctx context.Context, tenant, id string, read func(v *view, cached bool) error) error {
	// The head is read before queueing, so that readers of a cached view do not
	// wait for one another's calls to the store.
	c, err := s.readConversation(ctx, tenant, id)
	if err != nil {
		return err
	}
	return s.conversations.do(ctx, c.key, func() error {
		if v := s.cachedView(c); v != nil && v.revision == c.itemsRevision() {
			return read(v, true)
		}
		// The view may be newer than our head by now, and cannot be moved back.
		if _, err := s.reread(ctx, c, 0); err != nil {
			return err
		}
		v, cached, err := s.loadView(ctx, c)
		if err != nil {
			return err
		}
		return read(v, cached)
	})
}

// loadView returns exactly the items that the head in c describes. If those
// change while they are being read, it moves c on to a later head.
func (s *Store) loadView(ctx context.Context, c *conversationState) (v *view, cached bool, err error) {
	v = s.cachedView(c)
	cached = v != nil && v.revision == c.itemsRevision()
	if !cached {
		s.cache.drop(c.viewKey()) // a view that is half changed must not be found
		v, err = s.catchUp(ctx, c, v)
		if err != nil {
			return nil, false, err
		}
		s.keepView(c, v)
	}
	c.Size = v.size // an earlier release went on counting a part of each deleted item
	return v, cached, nil
}

// catchUp brings a view, which may be nil, up to c. Records are read in several
// calls, so it then checks that none of them had changed since the head was read.
func (s *Store) catchUp(ctx context.Context, c *conversationState, v *view) (*view, error) {
	for retries, mismatches := newBackoff(), 0; ; {
		var readErr error
		v, readErr = s.advance(ctx, c, v)
		if readErr != nil && !errors.Is(readErr, errHole) {
			return nil, readErr
		}
		now := *c
		entry, err := s.reread(ctx, &now, c.step())
		if err != nil {
			return nil, err
		}
		// The store may have lost the write that made c, and taken others in its
		// place. A deletion that came after c shows as a gap too many.
		lost := c.Journaled != "" && entry.Revision != c.Journaled || now.step() < c.step()
		if readErr == nil && !lost && len(v.items) == c.Count && v.gaps == c.Epoch {
			return v, nil
		}
		if now.Revision == c.Revision {
			mismatches++
		}
		if mismatches > 1 { // no race explains it, so this is what the store holds
			return v, readErr
		}
		if readErr != nil || lost || now.Epoch == c.Epoch {
			v = nil // the journal cannot mend it
		}
		*c = now
		if err := retries.wait(ctx); err != nil {
			return nil, err
		}
	}
}

var errHole = fmt.Errorf("%w: its chain has a hole", ErrNotFound)

// advance reads the records that have changed since a view, or all of them if
// the journal cannot tell which have.
func (s *Store) advance(ctx context.Context, c *conversationState, v *view) (*view, error) {
	rewritten, known, err := s.rewrittenSince(ctx, c, v)
	if err != nil {
		return nil, err
	}
	if !known {
		v = &view{listing: newListing(c.id)}
	}
	records, err := s.readRecords(ctx, c, len(v.ends)+1, c.Records)
	if err != nil {
		return nil, err
	}
	for _, number := range rewritten {
		record, err := s.readRecords(ctx, c, number, number)
		if err != nil {
			return nil, err
		}
		records = append(records, record...)
	}
	v.label(c)
	return v, v.apply(records)
}

// rewrittenSince returns the numbers of a view's records that have lost items
// since, if the journal has both the view's revision and every later deletion.
func (s *Store) rewrittenSince(ctx context.Context, c *conversationState, v *view) (numbers []int, known bool, err error) {
	const mostSteps = 4096 // in one call to the store
	if v == nil || v.step > c.step() || len(v.ends) > c.Records || c.step()-v.step > mostSteps {
		return nil, false, nil
	}
	fields := []string{journalField(v.step)}
	for step := v.step + 1; c.Epoch != v.epoch && step <= c.step(); step++ {
		fields = append(fields, journalField(step))
	}
	entries, err := s.get(ctx, c.key, 0, fields...)
	if err != nil || entries[0] == nil || decodeJournalEntry(entries[0]).Revision != v.revision {
		return nil, false, err
	}
	for _, stored := range entries[1:] {
		if number := decodeJournalEntry(stored).Rewrote; number > 0 {
			numbers = append(numbers, number)
		}
	}
	if len(numbers) != c.Epoch-v.epoch {
		return nil, false, nil
	}
	numbers = slices.DeleteFunc(numbers, func(number int) bool { return number > len(v.ends) })
	slices.Sort(numbers)
	return slices.Compact(numbers), true, nil
}

// readRecords returns a conversation's records from first to last.
func (s *Store) readRecords(ctx context.Context, c *conversationState, first, last int) (records []numberedRecord, err error) {
	const largestBatch = 512
	for last >= first {
		var batch [][]byte
		err := s.call(ctx, c.Size, func(ctx context.Context) (err error) {
			batch, err = s.backend.Walk(ctx, c.key, numberedNode(last), min(last-first+1, largestBatch))
			return err
		})
		if err != nil {
			return nil, err
		}
		if len(batch) == 0 {
			return nil, errHole
		}
		for _, encoded := range batch {
			records = append(records, numberedRecord{number: last, encoded: encoded})
			last--
		}
	}
	slices.Reverse(records)
	return records, nil
}
