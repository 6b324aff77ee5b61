package adapt

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	maxLessons = 8192
	lessonLife = 12 * time.Hour // after which the provider is asked afresh
)

// Scope says whom a lesson is for. Tenants never share one, since a refusal may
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

type lesson struct {
	tenant  string
	steps   Set
	expires time.Time
}

// Memory keeps what has worked with one upstream, so that the next turn is right
// at once and the prompt cache holds. It is safe for concurrent use.
type Memory struct{ lessons *lru.Cache[key, lesson] }

// NewMemory returns an empty memory.
func NewMemory() *Memory {
	lessons, _ := lru.New[key, lesson](maxLessons) // The only error is for a size that is not positive.
	return &Memory{lessons}
}

// Recall returns the steps that a scope has needed.
func (m *Memory) Recall(s Scope) Set {
	if m.lessons.Len() == 0 {
		return nil
	}
	return m.get(s.modelKey()).With(m.get(s.threadKey())...)
}

// Keep replaces the steps that a scope needs.
func (m *Memory) Keep(s Scope, steps Set) {
	m.put(s.modelKey(), s.Tenant, steps.Where(func(step Step) bool { return !table[step.Row].lossy }))
	if s.Thread != "" {
		m.put(s.threadKey(), s.Tenant, steps.Where(func(step Step) bool { return table[step.Row].lossy }))
	}
}

// Learned returns the rows that a tenant has needed, or that anyone has if tenant is empty.
func (m *Memory) Learned(tenant string) (rows Rows) {
	now := time.Now()
	for _, l := range m.lessons.Values() {
		if (tenant == "" || l.tenant == tenant) && now.Before(l.expires) {
			rows |= l.steps.Rows()
		}
	}
	return rows
}

func (m *Memory) get(k key) Set {
	if l, ok := m.lessons.Get(k); ok && time.Now().Before(l.expires) {
		return l.steps
	}
	return nil
}

func (m *Memory) put(k key, tenant string, steps Set) {
	switch {
	case len(steps) == 0:
		m.lessons.Remove(k)
	case !slices.Equal(steps, m.get(k)): // A lesson that is only repeated does not live longer.
		m.lessons.Add(k, lesson{tenant, steps, time.Now().Add(lessonLife)})
	}
}
