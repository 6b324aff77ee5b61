package httpapi

import (
	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/state"
)

// Team has the rules for keys and the prices of models. Its zero value allows everything.
//
//	Team{
//		Keys: map[string]KeyRules{
//			"ann": {Admin: true},
//			"*":   {Models: []string{"flash"}, MaxConcurrentTurns: 4, Budget: Budget{Cost: 50, Per: "month"}},
//		},
//		Prices: map[string]Price{"flash": {Input: 0.25, Cached: 0.05, CacheWrite: 0.25, Output: 1}},
//	}
//
// Keys go by their [Key.Name], and the rules under "*" are for all that have none of
// their own. Models go by their own names, and not by aliases.
type Team = team.Policy

// KeyRules are what one key may do. The zero value of a field sets no limit.
type KeyRules = team.Rules

// Budget is the Tokens or the Cost that a key may spend Per "day", "week" or "month".
type Budget = team.Budget

// Price is what a million tokens of each kind cost.
type Price = team.Price

// SetTeam replaces the rules and prices for the turns that begin from now on. Do not change t afterwards.
func (s *Server) SetTeam(t Team) { s.team.SetPolicy(t) }

func newLedger(store *state.Store, o Options) *ledger.Ledger {
	if !o.StoreUsage {
		return ledger.New(nil, o.Logger)
	}
	return ledger.New(store.Ledger(), o.Logger)
}

// setCodexLimits gives Codex the state of its key's budget, for its /status.
func (r *request) setCodexLimits() {
	if !codex.Is(r.Request().Header) {
		return
	}
	if a, hasBudget := r.member().Allowance(r.ctx); hasBudget {
		a.ForCodex().SetHeaders(r.Response().Header())
	}
}
