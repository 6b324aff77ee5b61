package team

import (
	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/report"
)

// ChargeCall puts a call's tokens and their cost in the ledger before its turn has ended, so that the key's
// other turns see them on every replica. It marks the call, and [Member.Charge] then adds only the rest.
func (m Member) ChargeCall(call *report.Call) ledger.Spent {
	c := m.Count(*call)
	spent := ledger.Spent{Tokens: c.InputTokens + c.OutputTokens + c.EstimatedTokens, Cost: c.Cost + c.EstimatedCost}
	if spent.Tokens > 0 {
		call.IsCharged = true
		m.team.ledger.Add(ledger.Row{Tenant: m.tenant, KeyName: m.keyName, Model: call.Model, Counts: ledger.Counts{
			InputTokens: c.InputTokens, CachedTokens: c.CachedTokens, OutputTokens: c.OutputTokens, Priced: c.Priced, Cost: c.Cost,
			EstimatedTokens: c.EstimatedTokens, EstimatedCost: c.EstimatedCost,
		}})
	}
	return spent
}

// lessCharged returns a turn's row without what [Member.ChargeCall] has put in the ledger.
func (m Member) lessCharged(row ledger.Row, calls []report.Call) ledger.Row {
	var c ledger.Counts
	for _, call := range calls {
		if call.Model == row.Model && !call.IsCharged {
			c.Add(m.Count(call))
		}
	}
	row.InputTokens, row.CachedTokens, row.OutputTokens, row.Cost = c.InputTokens, c.CachedTokens, c.OutputTokens, c.Cost
	row.EstimatedTokens, row.EstimatedCost, row.UnpricedTokens = c.EstimatedTokens, c.EstimatedCost, c.UnpricedTokens
	return row
}
