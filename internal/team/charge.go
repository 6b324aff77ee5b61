package team

import (
	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/report"
)

// Charge puts a turn in the ledger, with a row for each model that it used, and returns those rows.
func (m Member) Charge(r *report.Turn) (rows []ledger.Row) {
	byModel, last := map[string]*ledger.Counts{}, ""
	for _, call := range r.Calls {
		if !call.Accepted && call.Estimate == nil && call.Usage == nil {
			continue
		}
		if byModel[call.Model] == nil {
			byModel[call.Model] = &ledger.Counts{}
		}
		m.count(byModel[call.Model], call)
		last = call.Model
	}
	// A prewarm or a refusal uses no model, but its upload is still part of what the client sent.
	if len(byModel) == 0 {
		byModel[last] = &ledger.Counts{}
	}
	byModel[last].BytesIn, byModel[last].BytesOut = r.BytesIn, r.BytesAccepted()
	for model, counts := range byModel {
		row := ledger.Row{Day: ledger.DayOf(r.Ended), Tenant: r.Tenant, KeyName: r.KeyName, Model: model, Counts: *counts}
		m.team.ledger.Add(row)
		rows = append(rows, row)
	}
	return rows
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
