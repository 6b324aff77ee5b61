package status

import (
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/statefuld/statefuld/internal/team"
)

// A Budget is what a key may spend, and has spent, in the budget's own period.
type Budget struct {
	Tenant, KeyName string
	team.Allowance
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

// Amounts says what is left of each limit, as "36.40 of 50".
func (b Budget) Amounts() (amounts []string) {
	if limit := b.Limit.Cost; limit > 0 {
		amounts = append(amounts, money(max(0, limit-b.Spent.Cost))+" of "+humanize.Commaf(limit))
	}
	if limit := b.Limit.Tokens; limit > 0 {
		amounts = append(amounts, short(float64(max(0, limit-b.Spent.Tokens)))+" of "+short(float64(limit))+" tokens")
	}
	return amounts
}

// When names the budget's period.
func (b Budget) When() string {
	if b.Per == "day" {
		return "today"
	}
	return "this " + b.Per
}

// Link leads to the page of the budget's own period, where the key's models add up to what it has spent.
func (b Budget) Link() string { return "?period=" + strings.ReplaceAll(b.When(), " ", "-") }
