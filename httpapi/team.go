package httpapi

import (
	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/state"
)

// SetTeam replaces the rules and prices for the turns that begin from now on. Do not change t afterwards.
func (s *Server) SetTeam(t team.Policy) { s.team.SetPolicy(t) }

func newLedger(store *state.Store, o Options) *ledger.Ledger {
	if !o.StoreUsage {
		return ledger.New(nil, o.Logger)
	}
	return ledger.New(store.Ledger(), o.Logger)
}

// setCodexLimits gives Codex the state of its key's budget, for its /status.
func (r *request) setCodexLimits() {
	if !codex.IsNear(r.Request().Header) {
		return
	}
	if a, hasBudget := r.member().Allowance(r.ctx); hasBudget {
		a.ForCodex().SetHeaders(r.Response().Header())
	}
}
