package report

import (
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	linesPerShelf = 25
	maxShelves    = 1024
	maxLatest     = 100
)

// A shelf holds one tenant's alarming failures, or its own mistakes, or its other turns. They are kept
// apart so that no busy tenant, run of successes or run of refusals pushes out what someone will look for.
type shelf struct {
	tenant           string
	failed, alarming bool
}

func (l Line) shelf() shelf { return shelf{l.Tenant, l.Failed(), l.IsAlarming()} }

// shelve puts a line at the front of its shelf's lines, and folds into it the one that it repeats.
func shelve(lines []Line, line Line) []Line {
	if i := slices.IndexFunc(lines, line.repeats); i >= 0 {
		line = line.after(lines[i])
		lines = slices.Delete(lines, i, i+1)
	}
	return slices.Insert(lines[:min(len(lines), linesPerShelf-1)], 0, line)
}

// Recent keeps the latest turns, in bounded memory. It is safe for concurrent use.
type Recent struct {
	archive *Archive

	mu      sync.Mutex
	shelves *simplelru.LRU[shelf, []Line] // each has its newest line first
}

// NewRecent returns a Recent with no turns. It gives its failures to the archive, which may be nil.
func NewRecent(archive *Archive) *Recent {
	shelves, _ := simplelru.NewLRU[shelf, []Line](maxShelves, nil) // The only error is for a size that is not positive.
	return &Recent{archive: archive, shelves: shelves}
}

// Add keeps a turn, unless it is a prewarm. A nil Recent keeps nothing.
func (r *Recent) Add(t *Turn) {
	if r == nil || t.Prewarm {
		return
	}
	line := t.line()
	r.mu.Lock()
	defer r.mu.Unlock()
	lines, _ := r.shelves.Peek(line.shelf())
	lines = shelve(lines, line)
	r.shelves.Add(line.shelf(), lines)
	if line.Failed() {
		r.archive.add(lines[0])
	}
}

// Latest returns up to 100 lines of a tenant, or of everyone if tenant is empty, with the newest
// first. They are chosen from this replica's turns and from the failures that are archived.
func (r *Recent) Latest(tenant string, archived ...Line) []Line {
	var own []Line
	r.mu.Lock()
	for _, key := range r.shelves.Keys() {
		if tenant == "" || key.tenant == tenant {
			lines, _ := r.shelves.Peek(key)
			own = append(own, lines...)
		}
	}
	r.mu.Unlock()

	shelves := map[shelf][]Line{}
	for _, line := range slices.Backward(merge(own, archived)) {
		if tenant == "" || line.Tenant == tenant {
			shelves[line.shelf()] = shelve(shelves[line.shelf()], line)
		}
	}
	var all []Line
	for _, lines := range shelves {
		all = append(all, lines...)
	}
	return fairShare(all, maxLatest)
}

func newestFirst(a, b Line) int { return b.Time.Compare(a.Time) }

// merge returns the fresh lines, and those of the stored ones that they do not replace, newest first.
func merge(fresh, stored []Line) []Line {
	isFresh := map[string]bool{}
	for _, line := range fresh {
		isFresh[line.Series] = true
	}
	all := slices.Clone(fresh)
	for _, line := range stored {
		if !isFresh[line.Series] {
			all = append(all, line)
		}
	}
	slices.SortStableFunc(all, newestFirst)
	return all
}

// fairShare returns up to limit lines, newest first. Where there are more, each
// shelf gets an equal share, and alarming failures get the last places.
func fairShare(lines []Line, limit int) (chosen []Line) {
	var alarming, others [linesPerShelf][]Line // the newest of each shelf, then the second newest, and so on
	seen := map[shelf]int{}
	for _, line := range slices.SortedStableFunc(slices.Values(lines), newestFirst) {
		switch age := seen[line.shelf()]; {
		case age == linesPerShelf:
			continue
		case line.IsAlarming():
			alarming[age] = append(alarming[age], line)
		default:
			others[age] = append(others[age], line)
		}
		seen[line.shelf()]++
	}
	for age := 0; age < linesPerShelf && len(chosen) < limit; age++ {
		chosen = append(append(chosen, alarming[age]...), others[age]...)
	}
	chosen = chosen[:min(len(chosen), limit)]
	slices.SortStableFunc(chosen, newestFirst)
	return chosen
}
