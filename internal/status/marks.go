package status

import (
	"fmt"
	"strings"
)

// Tokens and costs are those that upstreams reported and that had a price, as in the list of
// usage. Where that leaves something out, the figure ends in a plus, and words say what is missing.

// TokensText is the tokens, with their mark.
func (s sum) TokensText() string {
	switch {
	case s.Unmetered > 0:
		return short(float64(s.Tokens())) + "+"
	case s.isIdle():
		return "–"
	}
	return short(float64(s.Tokens()))
}

// CostText is the cost, with its mark.
func (s sum) CostText() string {
	switch {
	case s.isIdle():
		return "–"
	case !s.Priced:
		return "unpriced"
	case s.Unmetered > 0 || s.HasUnpriced():
		return money(s.Cost) + "+"
	}
	return money(s.Cost)
}

func (s sum) isIdle() bool { return s.Turns == 0 && s.Tokens() == 0 && s.Unmetered == 0 }

// IsPartlyUnpriced reports whether there is a cost, which leaves out some usage for want of a price.
func (s sum) IsPartlyUnpriced() bool { return s.Priced && s.HasUnpriced() }

// LeftOut says what the marked figures lack.
func (s sum) LeftOut() string {
	var sentences []string
	if s.Unmetered > 0 {
		estimate := short(float64(s.EstimatedTokens)) + " tokens"
		if s.EstimatedCost > 0 {
			estimate += " and a cost of " + money(s.EstimatedCost)
		}
		sentences = append(sentences, fmt.Sprintf("%s reported no usage; budgets count an estimate of %s.", Plural(s.Unmetered, "call"), estimate))
	}
	if s.IsPartlyUnpriced() {
		sentences = append(sentences, fmt.Sprintf("%s with %s tokens had no price.", Plural(s.UnpricedTurns, "turn"), short(float64(s.UnpricedTokens))))
	}
	return strings.Join(sentences, " ")
}
