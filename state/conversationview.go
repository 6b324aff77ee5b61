package state

import (
	"context"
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
func (v *view) apply(from place, records []numberedRecord) error {
	for _, numbered := range records {
		r, err := from.decodeRecord(numberedNode(numbered.number), numbered.encoded)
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
		v.takeGaps(start, r.items)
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
