package kv

import (
	"fmt"
	"maps"
	"slices"
	"sync"
)

// NewMemory returns a back end in this process that holds up to limit bytes.
// When it is full it refuses writes: it never evicts what it has promised to keep.
func NewMemory(limit int64) Backend {
	return local{&memory{limit: limit, hashes: map[string]map[string][]byte{}}}
}

type memory struct {
	limit int64

	mu     sync.RWMutex
	hashes map[string]map[string][]byte
	size   int64
}

func (m *memory) view(do func(table) error) error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return do(m)
}

func (m *memory) update(size int64, do func(table) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if size > 0 && m.size+size > m.limit {
		return fmt.Errorf("the memory store is full at %d bytes; use a file or Redis, or a shorter retention", m.limit)
	}
	return do(m)
}

func (m *memory) own(value []byte) []byte { return value }

func (m *memory) Close() error { return nil }

func (m *memory) get(key, field string) []byte { return m.hashes[key][field] }

func (m *memory) set(key, field string, value []byte) error {
	if m.hashes[key] == nil {
		m.hashes[key] = map[string][]byte{}
	}
	m.size += int64(len(value) - len(m.hashes[key][field]))
	m.hashes[key][field] = value
	return nil
}

func (m *memory) delete(key, field string) error {
	m.size -= int64(len(m.hashes[key][field]))
	delete(m.hashes[key], field)
	return nil
}

func (m *memory) drop(key string) error {
	for _, value := range m.hashes[key] {
		m.size -= int64(len(value))
	}
	delete(m.hashes, key)
	return nil
}

func (m *memory) keys() []string { return slices.Collect(maps.Keys(m.hashes)) }
