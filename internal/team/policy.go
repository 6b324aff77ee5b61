// Package team applies the rules for each key: which models it may use, how many
// turns it may run at once, and what it may spend. It also prices what was used.
package team

import "time"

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
