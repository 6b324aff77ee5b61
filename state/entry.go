package state

import (
	"context"
	"fmt"
	"time"
)

// ErrNoItem is for an id that names no item of a conversation or a response that
// does exist. It is a kind of [ErrNotFound].
var ErrNoItem = fmt.Errorf("%w: no such item", ErrNotFound)

// Entry is an item under the id by which it is listed: its own, or else one
// that statefuld gave it.
type Entry struct {
	ID   string
	JSON []byte
}

// Page selects a part of a list. The zero value is all of it, oldest first.
type Page struct {
	After      string // the id of the entry before the page, which may have been deleted
	Limit      int    // the most entries to return, if it is positive
	Descending bool
}

// pagingLife is how long the listing of a response waits in the cache for the
// request for its next page.
const pagingLife = time.Minute

// InputPage returns a part of the context that a stored response was made from,
// and whether more follows it.
func (s *Store) InputPage(ctx context.Context, tenant, id string, p Page) (entries []Entry, more bool, err error) {
	f, err := s.find(ctx, tenant, id)
	if err != nil {
		return nil, false, err
	}
	key := f.key + ":input:" + f.id.Node
	if l, ok := s.cache.kept(key).(*listing); ok {
		return l.page(p)
	}
	n, _, err := s.loadResponse(ctx, f)
	if err != nil {
		return nil, false, err
	}
	l := newListing(f.id)
	l.append(n.context()[:n.count-n.outputs])
	entries, more, err = l.page(p)
	if more {
		s.cache.keep(key, &l, l.footprint(), pagingLife)
	}
	return entries, more, err
}
