package team

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/wire"
)

// Allowance is how much of a budget has been used.
type Allowance struct {
	UsedPercent float64 // of the limit that is nearest, and at most 100
	Per         string  // as in [Budget]
	Window      time.Duration
	ResetsAt    time.Time

	Limit        Budget       // of which Tokens or Cost may be 0, for no limit
	Spent        ledger.Spent // in this period; it may be over the limit
	HasEstimates bool         // Spent includes calls for which the upstream reported no usage
}

// ForCodex returns the allowance as Codex is told of it.
func (a Allowance) ForCodex() codex.Limit {
	return codex.Limit{UsedPercent: a.UsedPercent, Window: a.Window, ResetsAt: a.ResetsAt}
}

// HasBudget reports whether the key's spending is limited.
func (m Member) HasBudget() bool { return m.rules.Budget.isSet() }

// Allowance returns the state of the key's budget, or false if it has none.
// running are calls that have ended, of a turn that has not been charged yet.
func (m Member) Allowance(ctx context.Context, running ...report.Call) (Allowance, bool) {
	if !m.HasBudget() {
		return Allowance{}, false
	}
	budget := m.rules.Budget
	start, end := budget.period(time.Now())
	spent := m.team.ledger.Spent(ctx, m.tenant, m.keyName, ledger.DayOf(start))
	var uncharged ledger.Counts
	for _, call := range running {
		m.count(&uncharged, call)
	}
	spent.Tokens += uncharged.InputTokens + uncharged.OutputTokens + uncharged.EstimatedTokens
	spent.Cost += uncharged.Cost + uncharged.EstimatedCost
	used := max(share(float64(spent.Tokens), float64(budget.Tokens)), share(spent.Cost, budget.Cost))
	return Allowance{
		UsedPercent: 100 * used, Per: cmp.Or(budget.Per, "month"), Window: end.Sub(start), ResetsAt: end,
		Limit: budget, Spent: spent, HasEstimates: spent.HasEstimates,
	}, true
}

// share returns how much of a limit is spent, from 0 to 1. Costs are sums of
// rounded numbers, so one that misses its limit by a hair has reached it.
func share(spent, limit float64) float64 {
	switch {
	case limit <= 0:
		return 0
	case spent >= limit*(1-1e-12):
		return 1
	}
	return spent / limit
}

// CheckBudget returns an error if the key's budget is spent. running is as for [Member.Allowance].
func (m Member) CheckBudget(ctx context.Context, running ...report.Call) error {
	a, hasBudget := m.Allowance(ctx, running...)
	if !hasBudget || a.UsedPercent < 100 {
		return nil
	}
	e := wire.Errorf(http.StatusTooManyRequests, wire.CodeBudget,
		"This statefuld key has spent its budget for the %s. It resets at %s.", a.Per, a.ResetsAt.Format("2006-01-02 15:04 MST"))
	e.ResetsAt, e.RetryAfter, e.NoRetry = a.ResetsAt, time.Until(a.ResetsAt), true
	return e
}
