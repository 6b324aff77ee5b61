package team

import (
	"slices"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/report"
)

// Charge puts a turn in the ledger, with a row for each model that it used, and returns those rows.
func (m Member) Charge(r *report.Turn) (rows []ledger.Row) {
	byModel, answerer := map[string]ledger.Counts{}, ""
	add := func(model string, more ledger.Counts) {
		sum := byModel[model]
		sum.Add(more)
		byModel[model] = sum
	}
	ofTurn := turnCounts(r)
	for _, call := range r.Calls {
		if !call.Accepted && call.Estimate == nil && call.Usage == nil {
			continue
		}
		counts := m.Count(call)
		if call.Accepted { // However many models took part, there was one turn, and it is the last one's.
			answerer, ofTurn.Turns, ofTurn.Priced = call.Model, 1, counts.Priced
		}
		counts.Turns = 0
		add(call.Model, counts)
	}
	if ofTurn != (ledger.Counts{}) {
		add(answerer, ofTurn)
	}
	for model, counts := range byModel {
		row := ledger.Row{Day: ledger.DayOf(r.Ended), Tenant: r.Tenant, KeyName: r.KeyName, Model: model, Counts: counts}
		m.team.ledger.Add(m.lessCharged(row, r.Calls))
		rows = append(rows, row)
	}
	return rows
}

// turnCounts returns the counts that belong to a whole turn, and to none of its calls.
func turnCounts(r *report.Turn) ledger.Counts {
	c := ledger.Counts{Searches: int64(r.Searches)}
	if cause := slices.Index(ledger.MissCauses[:], r.PrefixChanged); cause >= 0 {
		c.CacheMisses[cause] = 1
	}
	// Only a turn that continues something can spare its client an upload, so no other moves the saving.
	// A prewarm counts against it, since it uploads what the next turn would seem to be spared.
	if accepted := r.BytesAccepted(); r.Incremental && accepted > 0 || r.Prewarm && r.Failure == nil {
		c.BytesIn, c.BytesOut = r.BytesIn, accepted
	}
	return c
}

// ChargeOutsideTurn puts in the ledger what belongs to no turn and no model.
func (m Member) ChargeOutsideTurn(counts ledger.Counts) {
	if counts != (ledger.Counts{}) {
		m.team.ledger.Add(ledger.Row{Tenant: m.tenant, KeyName: m.keyName, Counts: counts})
	}
}

// Count returns what one call comes to.
func (m Member) Count(call report.Call) (c ledger.Counts) {
	m.count(&c, call)
	return c
}

// count adds one call to the counts of its turn.
func (m Member) count(c *ledger.Counts, call report.Call) {
	// The far side of a link may have answered with a model of its own, which has no price here.
	price, isPriced := m.prices[call.Model]
	if !isPriced {
		price, isPriced = m.prices[call.Route]
	}
	c.Priced = isPriced
	if call.Accepted {
		c.Turns = 1
	}
	if u := call.Usage; u.Total() > 0 {
		c.InputTokens += int64(u.InputTokens)
		c.CachedTokens += int64(u.InputDetails.CachedTokens)
		c.OutputTokens += int64(u.OutputTokens)
		c.Cost += price.costOf(u)
		return
	}
	if call.Accepted {
		c.Unmetered++
	}
	if guess := call.Estimate; guess != nil {
		c.EstimatedTokens += int64(guess.InputTokens + guess.OutputTokens)
		c.EstimatedCost += price.costOf(guess)
	}
}
