// Package team applies the rules for each key: which models it may use, how many
// turns it may run at once, and what it may spend. It also prices what was used.
package team

import (
	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

// Anyone is the name of the rules for every key that has none of its own.
const Anyone = "*"

// Policy is a team's rules and prices. The zero value allows everything.
type Policy struct {
	// Keys has the rules for each key by its name. Those under "*" are for all other keys.
	Keys map[string]Rules
	// Prices has the price of each model by its name, which is not an alias.
	Prices map[string]Price
}

// Rules are what one key may do. The zero value of a field sets no limit.
type Rules struct {
	Admin              bool     // it sees everyone's usage and turns
	Models             []string // by their names, not their aliases; nil allows all, and an empty list none
	MaxConcurrentTurns int      // on each replica
	Budget             Budget
}

// Budget is what a key may spend in each period. It is spent when either limit is reached.
type Budget struct {
	Tokens int64   // of input and output together
	Cost   float64 // in the unit of the prices; such a key may use only models with a price
	Per    string  // "day", "week" or "month", which is the default; they begin at midnight UTC, and a week on Monday
}

// Periods are the values of [Budget.Per].
var Periods = []string{"day", "week", "month"}

// Price is what a million tokens of each kind cost.
type Price struct {
	Input      float64 `json:"input"`
	Cached     float64 `json:"cached"`
	CacheWrite float64 `json:"cache_write"`
	Output     float64 `json:"output"`
}

// PriceField has the Price in a model's entry under /models, so that the near side of a link can tell what a run cost.
const PriceField = "price_per_million_tokens"

func (p *Policy) rulesFor(keyName string) Rules {
	if rules, found := p.Keys[keyName]; found {
		return rules
	}
	return p.Keys[Anyone]
}

func (b Budget) isSet() bool { return b.Tokens > 0 || b.Cost > 0 }

// period returns the start and the end of the period that holds a moment.
func (b Budget) period(now time.Time) (start, end time.Time) {
	year, month, day := now.UTC().Date()
	today := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	switch b.Per {
	case "day":
		return today, today.AddDate(0, 0, 1)
	case "week":
		monday := today.AddDate(0, 0, -(int(today.Weekday())+6)%7)
		return monday, monday.AddDate(0, 0, 7)
	}
	first := today.AddDate(0, 0, 1-day)
	return first, first.AddDate(0, 1, 0)
}

// costOf prices a call. The input includes what was read from the cache, and what was written to it.
func (p Price) costOf(u *wire.Usage) float64 {
	cached := min(u.InputDetails.CachedTokens, u.InputTokens)
	written := min(u.InputDetails.CacheWriteTokens, u.InputTokens-cached)
	plain := u.InputTokens - cached - written
	return (float64(plain)*p.Input + float64(cached)*p.Cached + float64(written)*p.CacheWrite + float64(u.OutputTokens)*p.Output) / 1e6
}
