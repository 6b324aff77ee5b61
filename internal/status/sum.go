package status

import (
	"cmp"
	"maps"
	"slices"

	"github.com/statefuld/statefuld/internal/ledger"
)

// A sum is the counts of several rows.
type sum struct {
	ledger.Counts
	UnpricedTurns int64 // which Cost leaves out
}

func (s *sum) add(c ledger.Counts) {
	s.Turns += c.Turns
	s.Unmetered += c.Unmetered
	s.InputTokens += c.InputTokens
	s.CachedTokens += c.CachedTokens
	s.OutputTokens += c.OutputTokens
	s.BytesIn += c.BytesIn
	s.BytesOut += c.BytesOut
	s.Cost += c.Cost
	if c.Priced {
		s.Priced = true
	} else {
		s.UnpricedTurns += c.Turns
	}
}

// Tokens are those of input and output.
func (s sum) Tokens() int64 { return s.InputTokens + s.OutputTokens }

// CacheHits is the percentage of input tokens that came from the prompt cache.
func (s sum) CacheHits() float64 { return percentOf(float64(s.CachedTokens), float64(s.InputTokens)) }

// SavedBytes is how much less the clients sent than the upstreams were sent.
func (s sum) SavedBytes() int64 { return max(0, s.BytesOut-s.BytesIn) }

// Saved is SavedBytes as a percentage.
func (s sum) Saved() float64 { return percentOf(float64(s.SavedBytes()), float64(s.BytesOut)) }

// ClientBar is the length of the bar of BytesIn, as a percentage.
func (s sum) ClientBar() float64 { return percentOf(float64(s.BytesIn), float64(s.BytesOut)) }

// UpstreamBar is the length of the bar of BytesOut, as a percentage.
func (s sum) UpstreamBar() float64 {
	return percentOf(float64(s.BytesOut), float64(max(s.BytesIn, s.BytesOut)))
}

func percentOf(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return min(100, 100*part/whole)
}

// A group is one line of the table of keys or of models.
type group struct {
	sum
	Name   string
	Share  float64 // its cost or its tokens, as a percentage of the largest group's
	Color  int     // of a model in the charts
	Budget *Budget
}

// Left is the percentage of the budget that has not been used.
func (b Budget) Left() float64 { return max(0, 100-b.UsedPercent) }

// Level is the class of style that says how near the budget is to its end.
func (b Budget) Level() string {
	switch left := b.Left(); {
	case left == 0:
		return "bad"
	case left < 20:
		return "warn"
	}
	return "good"
}

type groups map[string]*group

func (gs groups) get(id, name string) *group {
	if gs[id] == nil {
		gs[id] = &group{Name: name}
	}
	return gs[id]
}

// ByCost reports whether groups are ranked by their cost. If some turns have no
// price, that would hide the groups that made them, so tokens are used.
func (v view) ByCost() bool { return v.Total.Cost > 0 && v.Total.UnpricedTurns == 0 }

// ranked puts the largest groups first.
func (gs groups) ranked(byCost bool) []*group {
	size := func(g *group) float64 {
		if byCost {
			return g.Cost
		}
		return float64(g.Tokens())
	}
	list := slices.SortedFunc(maps.Values(gs), func(a, b *group) int {
		return cmp.Or(cmp.Compare(size(b), size(a)), cmp.Compare(a.Name, b.Name))
	})
	for _, g := range list {
		g.Share = percentOf(size(g), size(list[0]))
	}
	return list
}

func byKey(rows []ledger.Row, budgets []Budget) groups {
	keys := groups{}
	for _, row := range rows {
		if row.Model != "" {
			keys.get(row.Tenant, KeyLabel(row.Tenant, row.KeyName)).add(row.Counts)
		}
	}
	for _, b := range budgets {
		keys.get(b.Tenant, KeyLabel(b.Tenant, b.KeyName)).Budget = &b
	}
	return keys
}

func byModel(rows []ledger.Row) groups {
	models := groups{}
	for _, row := range rows {
		if row.Model != "" {
			models.get(row.Model, row.Model).add(row.Counts)
		}
	}
	return models
}
