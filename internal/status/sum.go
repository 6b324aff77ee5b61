package status

import (
	"cmp"
	"maps"
	"slices"

	"github.com/statefuld/statefuld/internal/ledger"
)

// A sum is the counts of several rows.
type sum struct{ ledger.Counts }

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

// DownloadSavedBytes is how much less the clients were sent than their answers are as plain events.
func (s sum) DownloadSavedBytes() int64 { return max(0, s.DownloadPlain-s.DownloadSent) }

// DownloadSaved is DownloadSavedBytes as a percentage.
func (s sum) DownloadSaved() float64 {
	return percentOf(float64(s.DownloadSavedBytes()), float64(s.DownloadPlain))
}

// MissCause names the change that most often made a turn miss the prompt cache, if any did.
func (s sum) MissCause() string {
	switch cause, turns := s.CommonestMiss(); {
	case turns == 0:
		return ""
	case cause == "items":
		return "changed history"
	default:
		return "changed " + cause
	}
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
	Parts  []*group     // a key's models
	rows   []ledger.Row // a key's
}

// Lines are the group and then its parts.
func (g *group) Lines() []*group { return append([]*group{g}, g.Parts...) }

type groups map[string]*group

func (gs groups) get(id, name string) *group {
	if gs[id] == nil {
		gs[id] = &group{Name: name}
	}
	return gs[id]
}

// ByCost reports whether groups are ranked by their cost. If some turns have no
// price, that would hide the groups that made them, so tokens are used.
func (v view) ByCost() bool { return v.Total.Cost > 0 && !v.Total.HasUnpriced() }

func (s sum) size(byCost bool) float64 {
	if byCost {
		return s.Cost
	}
	return float64(s.Tokens())
}

// ranked puts the largest groups first.
func (gs groups) ranked(byCost bool) []*group {
	list := slices.SortedFunc(maps.Values(gs), func(a, b *group) int {
		return cmp.Or(cmp.Compare(b.size(byCost), a.size(byCost)), cmp.Compare(a.Name, b.Name))
	})
	for _, g := range list {
		g.Share = percentOf(g.size(byCost), list[0].size(byCost))
	}
	return list
}

func byKey(rows []ledger.Row, budgets []Budget) groups {
	keys := groups{}
	for _, row := range rows {
		if row.Model != "" {
			key := keys.get(row.Tenant, KeyLabel(row.Tenant, row.KeyName))
			key.Add(row.Counts)
			key.rows = append(key.rows, row)
		}
	}
	for _, b := range budgets {
		keys.get(b.Tenant, KeyLabel(b.Tenant, b.KeyName)).Budget = &b
	}
	return keys
}

// splitKeys gives each key its models, with their bars on the scale of the key's own.
// The models of a key that is alone already have a table.
func (v view) splitKeys() {
	if len(v.Keys) == 1 {
		return
	}
	colorOf := v.colors()
	for _, key := range v.Keys {
		key.Parts = byModel(key.rows).ranked(v.ByCost())
		for _, model := range key.Parts {
			model.Color = colorOf[model.Name]
			model.Share = key.Share * percentOf(model.size(v.ByCost()), key.size(v.ByCost())) / 100
		}
	}
}

func byModel(rows []ledger.Row) groups {
	models := groups{}
	for _, row := range rows {
		if row.Model != "" {
			models.get(row.Model, row.Model).Add(row.Counts)
		}
	}
	return models
}
