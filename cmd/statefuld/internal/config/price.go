package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/upstream"
)

// cacheWriteFactors say what a write to the prompt cache costs, as a multiple of plain input, where the file
// does not. A row is for the models that have a word in the upstream's name for them, or are served by an API.
var cacheWriteFactors = []struct {
	word, api string
	factor    float64
}{
	{"claude", "messages", 1.25}, // for the cache of five minutes, which is the one that statefuld asks for
}

func (f *File) cacheWriteFactor(m upstream.Model) float64 {
	for _, row := range cacheWriteFactors {
		servesIt := func(p upstream.Provider) bool { return p.Name == m.Provider && p.Options.API == row.api }
		if strings.Contains(strings.ToLower(m.UpstreamModel), row.word) || slices.ContainsFunc(f.Routes.Providers, servesIt) {
			return row.factor
		}
	}
	return 1
}

// price fills in the cache prices that the table leaves out.
func (t priceTable) price(cacheWriteFactor float64) team.Price {
	p := team.Price{Input: t.Input, Output: t.Output, Cached: *cmp.Or(t.Cached, &t.Input), CacheWrite: *cmp.Or(t.CacheWrite, new(t.Input*cacheWriteFactor))}
	if long := t.LongContext; long != nil {
		// Providers raise the cache prices in step with the price of input.
		inStep := func(usual float64) *float64 {
			if p.Input == 0 {
				return &long.Input
			}
			return new(usual * (long.Input / p.Input))
		}
		p.LongContext = &team.Tier{Above: int(long.Above), Price: team.Price{
			Input: long.Input, Output: long.Output, Cached: *cmp.Or(long.Cached, inStep(p.Cached)), CacheWrite: *cmp.Or(long.CacheWrite, inStep(p.CacheWrite)),
		}}
	}
	return p
}
