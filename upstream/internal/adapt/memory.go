package adapt

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	maxLearned  = 8192
	maxSteps    = 256            // of one scope, where each bad image takes one
	learnedLife = 12 * time.Hour // after which the provider is asked afresh
)

// Scope says whom learned steps are for. Tenants never share any, since a refusal may
// be due to what one of them sent.
type Scope struct {
	Tenant, Model string
	Thread        string // empty if the request belongs to none
}

// modelKey is where the steps that lose nothing are kept: they suit every thread.
func (s Scope) modelKey() key { return Scope{Tenant: s.Tenant, Model: s.Model}.threadKey() }

// threadKey is where the steps that lose something are kept. Clients choose the
// names, so a digest keeps the key small.
func (s Scope) threadKey() key {
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q", s.Tenant, s.Model, s.Thread))
}

type key [sha256.Size]byte

// learned is the steps that one scope has needed.
type learned struct {
	tenant  string
	steps   Set
	expires time.Time
}

// Memory keeps what has worked with one upstream, so that the next turn is right
// at once and the prompt cache holds. It is safe for concurrent use.
type Memory struct{ byScope *lru.Cache[key, learned] }

// NewMemory returns an empty memory.
func NewMemory() *Memory {
	byScope, _ := lru.New[key, learned](maxLearned) // The only error is for a size that is not positive.
	return &Memory{byScope}
}

// Recall returns the steps that a scope has needed.
func (m *Memory) Recall(s Scope) Set {
	if m.byScope.Len() == 0 {
		return nil
	}
	return m.get(s.modelKey()).With(m.get(s.threadKey())...)
}

// Keep replaces the steps that a scope needs.
func (m *Memory) Keep(s Scope, steps Set) {
	m.put(s.modelKey(), s.Tenant, steps.Where(func(step Step) bool { return !table[step.Rule].isLossy() }))
	if s.Thread != "" {
		m.put(s.threadKey(), s.Tenant, steps.Where(func(step Step) bool { return table[step.Rule].isLossy() }))
	}
}

// Learned returns the rules that a tenant has needed, or that anyone has if tenant is empty.
func (m *Memory) Learned(tenant string) (rules Rules) {
	now := time.Now()
	for _, l := range m.byScope.Values() {
		if (tenant == "" || l.tenant == tenant) && now.Before(l.expires) {
			rules |= l.steps.Rules()
		}
	}
	return rules
}

func (m *Memory) get(k key) Set {
	if l, ok := m.byScope.Get(k); ok && time.Now().Before(l.expires) {
		return l.steps
	}
	return nil
}

func (m *Memory) put(k key, tenant string, steps Set) {
	steps = slices.Clone(steps[max(0, len(steps)-maxSteps):])
	switch {
	case len(steps) == 0:
		m.byScope.Remove(k)
	case !slices.Equal(steps, m.get(k)): // Steps that are only repeated do not live longer.
		m.byScope.Add(k, learned{tenant, steps, time.Now().Add(learnedLife)})
	}
}
