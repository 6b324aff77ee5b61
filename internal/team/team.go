package team

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/wire"
)

// Team holds the policy that is in force, and what each key has used. It is safe for concurrent use.
type Team struct {
	policy atomic.Pointer[Policy]
	ledger *ledger.Ledger
	slots  slots

	accounts accounts
	board    Board  // nil unless other replicas may share the ledger
	replica  string // tells its notices on the board from theirs
}

// New returns a team that counts its usage in a ledger.
func New(policy Policy, l *ledger.Ledger) *Team {
	t := &Team{ledger: l, slots: slots{queues: map[slotKey]*slotQueue{}}}
	t.accounts.byTenant = map[string]*account{}
	t.SetPolicy(policy)
	return t
}

// ShareReservations makes budgets hold across the replicas that use one board. Call it before any turn.
func (t *Team) ShareReservations(b Board) { t.board, t.replica = b, rand.Text() }

// SetPolicy replaces the policy for the turns that begin from now on. Its budgets hold from each turn's next call.
func (t *Team) SetPolicy(policy Policy) { t.policy.Store(&policy) }

// IsAdmin reports whether a key may see everyone's usage.
func (t *Team) IsAdmin(keyName string) bool { return t.policy.Load().rulesFor(keyName).Admin }

// HasAdmin reports whether any key may.
func (t *Team) HasAdmin() bool {
	for _, rules := range t.policy.Load().Keys {
		if rules.Admin {
			return true
		}
	}
	return false
}

// A Member is one key under the policy of one moment, so that a reload cannot disturb a turn.
// Only its budget is always the one in force, since all of the key's turns draw on that together.
type Member struct {
	team    *Team
	tenant  string
	keyName string
	rules   Rules
	prices  map[string]Price
}

// Member returns a key's place in the team.
func (t *Team) Member(tenant, keyName string) Member {
	policy := t.policy.Load()
	return Member{team: t, tenant: tenant, keyName: keyName, rules: policy.rulesFor(keyName), prices: policy.Prices}
}

// Price returns the price of a model, which is given by its own name.
func (m Member) Price(model string) (price Price, isPriced bool) {
	price, isPriced = m.prices[model]
	return price, isPriced
}

// CheckModel returns an error unless the key may use a model, which is given by its own name.
func (m Member) CheckModel(model string) error {
	var why string
	_, isPriced := m.prices[model]
	switch {
	case m.rules.Models != nil && !slices.Contains(m.rules.Models, model):
		why = fmt.Sprintf("Its models are: [%s].", strings.Join(m.rules.Models, ", "))
	case m.rules.Budget.Cost > 0 && !isPriced:
		why = "The key has a budget in money, and the model has no price."
	default:
		return nil
	}
	return wire.Errorf(http.StatusForbidden, "model_not_allowed", "This statefuld key may not use the model %.100q. %s", model, why).On("model")
}
