package report

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/statefuld/statefuld/internal/wire"
)

const (
	linesPerShelf = 25
	maxShelves    = 1024
	maxLatest     = 100
)

// Line is what is kept of a turn, to be shown. It holds no content and no key.
type Line struct {
	Time            time.Time // when the turn ended
	KeyName, Tenant string
	Model, Upstream string // either may be empty, if the turn was refused
	Outcome         string
	Took            time.Duration
	Usage           *wire.Usage // nil if no call reported any
	Adapted         []string
	// Cause says why the turn failed or is incomplete, and why the first model did if the turn went
	// to a fallback. Otherwise it is empty.
	Cause string
	Fault Fault // empty unless the turn failed
}

// A shelf holds a tenant's failures, or its other turns. They are kept apart so
// that neither a busy tenant nor a run of successes pushes out what someone will look for.
type shelf struct {
	tenant string
	failed bool
}

// Recent keeps the latest turns, in bounded memory. It is safe for concurrent use.
type Recent struct {
	mu      sync.Mutex
	shelves *simplelru.LRU[shelf, []Line] // each has its newest line first
}

// NewRecent returns a Recent with no turns.
func NewRecent() *Recent {
	shelves, _ := simplelru.NewLRU[shelf, []Line](maxShelves, nil) // The only error is for a size that is not positive.
	return &Recent{shelves: shelves}
}

// Add keeps a turn, unless it is a prewarm. A nil Recent keeps nothing.
func (r *Recent) Add(t *Turn) {
	if r == nil || t.Prewarm {
		return
	}
	line, key := t.line(), shelf{tenant: t.Tenant, failed: t.Cause != nil}
	r.mu.Lock()
	defer r.mu.Unlock()
	lines, _ := r.shelves.Peek(key)
	r.shelves.Add(key, slices.Insert(lines[:min(len(lines), linesPerShelf-1)], 0, line))
}

func (r *Turn) line() Line {
	line := Line{
		Time: r.Ended, KeyName: r.KeyName, Tenant: r.Tenant, Model: cut(r.Model, maxName), Upstream: r.Upstream,
		Outcome: r.Outcome, Took: r.Took, Usage: r.Usage, Adapted: r.Adapted,
	}
	if r.IncompleteReason != "" {
		line.Cause = "The answer is incomplete: " + cut(r.IncompleteReason, maxName) + "."
	}
	if r.Cause != nil {
		line.Cause, line.Fault = r.Cause.String(), r.Cause.Fault
	}
	if first := r.fellBackFrom(); first != nil {
		line.Cause = strings.TrimSpace(line.Cause + " Fell back from " + cut(first.Model, maxName) + ": " + first.Cause.String())
	}
	return line
}

// Latest returns up to 100 turns of a tenant, or of everyone if tenant is empty,
// with the newest first. Where there are more, each shelf gets an equal share.
func (r *Recent) Latest(tenant string) []Line {
	var byAge [linesPerShelf][]Line // the newest of each shelf, then the second newest, and so on
	r.mu.Lock()
	for _, key := range r.shelves.Keys() {
		if tenant == "" || key.tenant == tenant {
			lines, _ := r.shelves.Peek(key)
			for age, line := range lines {
				byAge[age] = append(byAge[age], line)
			}
		}
	}
	r.mu.Unlock()

	newestFirst := func(a, b Line) int { return b.Time.Compare(a.Time) }
	var latest []Line
	for _, lines := range byAge {
		slices.SortStableFunc(lines, newestFirst)
		latest = append(latest, lines[:min(len(lines), maxLatest-len(latest))]...)
	}
	slices.SortStableFunc(latest, newestFirst)
	return latest
}
