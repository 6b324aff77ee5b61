package kv

import (
	"context"
	"fmt"
	"iter"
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
	wanted int64 // the room that a ping must find, or zero while no write has been refused
}

func (m *memory) view(_ context.Context, do func(table) error) error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return do(m)
}

func (m *memory) update(_ context.Context, d demand, do func(table) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !d.frees && m.size+d.size > m.limit {
		m.wanted = min(max(d.size, minProbe), maxProbe, m.limit/2)
		return m.full()
	}
	return do(m)
}

func (m *memory) ping(context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.wanted > 0 && m.size+m.wanted > m.limit {
		return m.full()
	}
	m.wanted = 0
	return nil
}

func (m *memory) full() error {
	return fmt.Errorf("%w: the memory store holds at most %d bytes; use a file or Redis, or a shorter retention", ErrFull, m.limit)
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

func (m *memory) fields(key, start string) iter.Seq[string] {
	names := slices.Sorted(maps.Keys(m.hashes[key]))
	first, _ := slices.BinarySearch(names, start)
	return slices.Values(names[first:])
}
