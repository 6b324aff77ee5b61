package window

import (
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/statefuld/statefuld/internal/wire"
)

const maxMemos = 1 << 15

// Memo remembers one small thing about each recent response. The zero value is
// ready, and it is safe for concurrent use.
type Memo[V any] struct {
	once   sync.Once
	values *lru.Cache[memoKey, V]
}

type memoKey struct {
	tenant   string
	response wire.ID
}

func (m *Memo[V]) cache() *lru.Cache[memoKey, V] {
	m.once.Do(func() { m.values, _ = lru.New[memoKey, V](maxMemos) }) // It fails only for a size below 1.
	return m.values
}

// Keep records a response's value.
func (m *Memo[V]) Keep(tenant string, response wire.ID, value V) {
	m.cache().Add(memoKey{tenant, response}, value)
}

// Recall returns what Keep recorded, or the zero value.
func (m *Memo[V]) Recall(tenant string, response wire.ID) V {
	value, _ := m.cache().Get(memoKey{tenant, response})
	return value
}
