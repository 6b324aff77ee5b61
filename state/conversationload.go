package state

import (
	"context"
	"errors"
	"slices"
)

// loadView returns exactly the items that the head in c describes. If those
// change while they are being read, it moves c on to a later head.
func (s *Store) loadView(ctx context.Context, c *conversationState) (v *view, cached bool, err error) {
	v = s.cachedView(c)
	cached = v != nil && v.revision == c.itemsRevision()
	if !cached {
		s.cache.drop(c.viewKey()) // The view changes in place, and must not be found half changed after an error.
		v, err = s.catchUp(ctx, c, v)
		if err != nil {
			return nil, false, err
		}
		s.keepView(c, v)
	}
	c.Size = v.size // The head's size may be too high: the first release counted a part of each deleted item.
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
		if mismatches > 1 { // The head has not changed, so this is no race, but what the store holds.
			return v, readErr
		}
		if readErr != nil || lost || now.Epoch == c.Epoch {
			v = nil // The journal cannot say what is wrong, so all the records are read again.
		}
		*c = now
		if err := retries.wait(ctx); err != nil {
			return nil, err
		}
	}
}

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
	return v, v.apply(c.place, records)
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
	if err != nil || entries[0] == nil || c.decodeJournalEntry(v.step, entries[0]).Revision != v.revision {
		return nil, false, err
	}
	for i, stored := range entries[1:] {
		if number := c.decodeJournalEntry(v.step+1+i, stored).Rewrote; number > 0 {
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
