package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// A history is all that was done to a conversation, and all that was seen of it.
// Every item has a name of its own.
type history struct {
	additions []*addition
	deletions []*deletion
	views     []view
}

// An addition is a turn, a background run or a call that adds items. Unless it
// was acknowledged its interval never ends, because it may yet land.
type addition struct {
	interval
	items     []string
	cancelled bool
	byRun     bool
}

// A deletion's interval, too, ends only if it was acknowledged.
type deletion struct {
	interval
	item string
}

// A view is a listing, or a context that the upstream read.
type view struct {
	interval
	items []string
}

func (v view) has(item string) bool { return slices.Contains(v.items, item) }

// check returns the first view that no correct conversation could have shown.
func (h *history) check(l *timeline) error {
	for _, a := range h.additions {
		// A reader can see a run finished before its process hears so from the store. If the
		// store then crashes, that process writes the lost items again, so they may yet land.
		if a.byRun && l.mayBeLost(a.interval, never) {
			a.end = never
		}
	}
	for _, v := range h.views {
		err := h.checkListed(v)
		for _, a := range h.additions {
			for _, item := range a.items {
				if err == nil && v.has(item) {
					err = h.checkPresent(l, v, a, item)
				} else if err == nil {
					err = h.checkAbsent(l, v, a, item)
				}
			}
		}
		if err != nil {
			return fmt.Errorf("%w, in the view at %v of %q; writes were lost in %v", err, v.interval, v.items, l.windows)
		}
	}
	return nil
}

// checkListed checks that a view has only items that were added, each once, and in order.
func (h *history) checkListed(v view) error {
	var latestStart moment
	for i, item := range v.items {
		at := slices.IndexFunc(h.additions, func(a *addition) bool { return a.start < v.end && slices.Contains(a.items, item) })
		if at < 0 {
			return fmt.Errorf("%q was never added", item)
		}
		a := h.additions[at]
		switch {
		case slices.Contains(v.items[:i], item):
			return fmt.Errorf("%q is there twice", item)
		case a.end < latestStart || slices.ContainsFunc(a.items[slices.Index(a.items, item):], view{items: v.items[:i]}.has):
			return fmt.Errorf("%q is out of order", item)
		}
		latestStart = max(latestStart, a.start)
	}
	return nil
}

func (h *history) checkPresent(l *timeline, v view, a *addition, item string) error {
	if a.cancelled {
		return fmt.Errorf("%q is from a cancelled run", item)
	}
	for _, d := range h.deletions {
		if d.item == item && l.stillHolds(d.interval, v.interval) {
			return fmt.Errorf("%q was deleted at %v, and is back", item, d.interval)
		}
	}
	// This finds an item that the store has lost, and a cache still has.
	for _, earlier := range h.views {
		if a.end < earlier.start && !earlier.has(item) && l.stillHolds(earlier.interval, v.interval) {
			return fmt.Errorf("%q (added at %v) was gone at %v, and is back", item, a.interval, earlier.interval)
		}
	}
	return nil
}

func (h *history) checkAbsent(l *timeline, v view, a *addition, item string) error {
	if slices.ContainsFunc(h.deletions, func(d *deletion) bool { return d.item == item && d.start < v.end }) {
		return nil
	}
	if l.stillHolds(a.interval, v.interval) {
		return fmt.Errorf("%q was acknowledged at %v, and is missing", item, a.interval)
	}
	if slices.ContainsFunc(a.items, v.has) {
		return fmt.Errorf("%q is missing from the items that were added with it", item)
	}
	for _, earlier := range h.views {
		if earlier.has(item) && l.stillHolds(earlier.interval, v.interval) {
			return fmt.Errorf("%q (added at %v) was seen at %v, and is missing", item, a.interval, earlier.interval)
		}
	}
	return nil
}

func TestSoakModelTellsWrongHistoriesFromRightOnes(t *testing.T) {
	t.Parallel()
	add := func(start, end moment, items string) *addition {
		return &addition{interval: interval{start, end}, items: strings.Fields(items)}
	}
	saw := func(at moment, items string) view { return view{interval{at, at + 1}, strings.Fields(items)} }
	l := &timeline{windows: []lossWindow{{interval{20, 30}, 28}}}
	h := history{
		additions: []*addition{
			add(1, 2, "kept"), add(3, 4, "deleted"), add(5, 6, "undeleted"), add(7, never, "unsure1 unsure2"), add(21, 22, "lost"),
			{interval: interval{8, never}, items: []string{"cancelled"}, cancelled: true},
			{interval: interval{21, 22}, items: []string{"rewritten"}, byRun: true},
		},
		deletions: []*deletion{{interval{10, 11}, "deleted"}, {interval{23, 24}, "undeleted"}},
	}
	for _, c := range []struct {
		views []view
		want  string
	}{
		{[]view{saw(25, "kept lost"), saw(40, "kept undeleted"), saw(50, "kept undeleted unsure1 unsure2")}, "<nil>"},
		{[]view{saw(40, "kept"), saw(50, "kept rewritten")}, "<nil>"},
		{[]view{saw(40, "kept foreign")}, "never added"},
		{[]view{saw(12, "kept undeleted lost")}, "never added"},
		{[]view{saw(40, "kept kept")}, "twice"},
		{[]view{saw(40, "undeleted kept")}, "out of order"},
		{[]view{saw(40, "kept unsure2 unsure1")}, "out of order"},
		{[]view{saw(40, "kept cancelled")}, "cancelled run"},
		{[]view{saw(40, "kept deleted")}, "was deleted"},
		{[]view{saw(40, "kept"), saw(50, "kept lost")}, "was gone"},
		{[]view{saw(40, "")}, `"kept" was acknowledged`},
		{[]view{saw(25, "kept")}, `"lost" was acknowledged`},
		{[]view{saw(40, "kept unsure1")}, "added with it"},
		{[]view{saw(40, "kept unsure1 unsure2"), saw(50, "kept")}, "was seen"},
	} {
		h.views = c.views
		if got := fmt.Sprint(h.check(l)); !strings.Contains(got, c.want) {
			t.Errorf("%v: got %s, want %s", c.views, got, c.want)
		}
	}
}
