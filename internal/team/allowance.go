package team

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/ledger"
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
func (m Member) HasBudget() bool { return m.budget().isSet() }

func (m Member) budget() Budget { return m.team.policy.Load().rulesFor(m.keyName).Budget }

// Allowance returns the state of the key's budget, or false if it has none.
func (m Member) Allowance(ctx context.Context) (Allowance, bool) {
	budget := m.budget()
	if !budget.isSet() {
		return Allowance{}, false
	}
	start, end := budget.period(time.Now())
	spent := m.team.ledger.Spent(ctx, m.tenant, m.keyName, ledger.DayOf(start))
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

// CheckBudget returns an error if the key's budget is spent.
func (m Member) CheckBudget(ctx context.Context) error {
	a, _ := m.Allowance(ctx)
	return a.refusal()
}

// refusal returns nil unless the budget is spent.
func (a Allowance) refusal() error {
	if a.UsedPercent < 100 {
		return nil
	}
	e := wire.Errorf(http.StatusTooManyRequests, wire.CodeBudget,
		"This statefuld key has spent its budget for the %s. It resets at %s.", a.Per, a.ResetsAt.Format("2006-01-02 15:04 MST"))
	e.ResetsAt, e.RetryAfter, e.NoRetry = a.ResetsAt, time.Until(a.ResetsAt), true
	return e
}
