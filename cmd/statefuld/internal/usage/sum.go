package usage

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/status"
)

// A Sum adds up counts, and keeps track of what its cost leaves out. The zero value is empty.
type Sum struct {
	counts ledger.Counts
	// isShort says that the cost leaves something out, for want of a price or of any count of tokens.
	isShort bool
}

// Add adds the counts of one row.
func (s *Sum) Add(c ledger.Counts) {
	s.counts.Add(c)
	s.isShort = s.isShort || !c.Priced || c.HasUnpriced() || c.Unmetered > 0 && c.EstimatedTokens == 0
}

// cost has no symbol, because prices are in whatever unit the config file's author meant.
func (s *Sum) cost() string {
	cost := s.counts.Cost + s.counts.EstimatedCost
	switch {
	case !s.counts.Priced:
		return "no price"
	case s.isShort && cost == 0:
		return "unknown"
	case s.isShort:
		return "over " + money(cost)
	case s.counts.EstimatedTokens > 0:
		return "about " + money(cost)
	}
	return money(cost)
}

// money keeps the small amounts that a single turn costs, and never rounds one to nothing.
func money(cost float64) string {
	if cost > 0 && cost < 0.0001 {
		return fmt.Sprintf("%.8f", max(cost, 1e-8))
	}
	return fmt.Sprintf("%.4f", cost)
}

func (s *Sum) cacheHits() string {
	if s.counts.InputTokens == 0 {
		return "-"
	}
	return status.Percent(min(100, 100*float64(s.counts.CachedTokens)/float64(s.counts.InputTokens)))
}

// gaps says in words what the figures leave out or only guess.
func (s *Sum) gaps() (gaps []string) {
	if s.counts.Priced && s.counts.UnpricedTurns > 0 {
		gaps = append(gaps, status.Plural(s.counts.UnpricedTurns, "turn")+" had no price")
	}
	if s.counts.Unmetered > 0 {
		gaps = append(gaps, "the provider reported no tokens for "+status.Plural(s.counts.Unmetered, "call"))
	}
	if s.counts.EstimatedTokens > 0 {
		gaps = append(gaps, "an estimated "+status.Plural(s.counts.EstimatedTokens, "token")+" went unreported")
	}
	return gaps
}

// Line returns the sum as one line, or "" if no model was used.
func (s *Sum) Line() string {
	c := s.counts
	if c.Turns == 0 && c.InputTokens == 0 && c.EstimatedTokens == 0 {
		return ""
	}
	line := status.Plural(c.Turns, "turn")
	if c.InputTokens+c.OutputTokens > 0 {
		line += fmt.Sprintf(", %s tokens in (%s cached), %s out", humanize.Comma(c.InputTokens), s.cacheHits(), humanize.Comma(c.OutputTokens))
	}
	if c.Priced {
		line += ", cost " + s.cost()
	} else {
		line += ", cost unknown (no price is set)"
	}
	return strings.Join(append([]string{line}, s.gaps()...), "; ")
}
