package state

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

// BenchmarkStore shows a stored turn of 4 KiB of source code on chains of two lengths, and
// loading each chain with an empty cache. Use -benchtime 500x: many more turns
// would outgrow the tree, and measure the move to a new one.
func BenchmarkStore(b *testing.B) {
	for _, kind := range []string{"memory", "file", "redis"} {
		for _, length := range []int{100, 1000} {
			b.Run(fmt.Sprintf("%s/turns=%d", kind, length), func(b *testing.B) {
				url := map[string]string{"memory": "memory", "file": filepath.Join(b.TempDir(), "state.db")}[kind]
				if kind == "redis" {
					url = testkit.NewRedis(b).URL
				}
				s, err := Open(b.Context(), url, Options{})
				testkit.Must(b, err)
				defer s.Close()
				benchmarkChain(b, s, length)
			})
		}
	}
}

func benchmarkChain(b *testing.B, s *Store, length int) {
	source, err := os.ReadFile("contract_test.go") // The time that compression takes depends on the text.
	testkit.Must(b, err)
	record := exchange(string(source[:2<<10]))
	record.Output = items(string(source[2<<10:][:2<<10]))
	turn := func(b *testing.B, parent string, keep Keep) string {
		d, err := s.Begin(b.Context(), Turn{Parent: parent, Keep: keep})
		testkit.Must(b, err)
		defer d.Close()
		testkit.Must(b, d.Commit(b.Context(), record))
		return d.ID()
	}
	var last string
	for range length {
		last = turn(b, last, KeepStored)
	}
	b.Run("cold", func(b *testing.B) {
		for b.Loop() {
			s.cache.mu.Lock()
			s.cache.spare.Purge()
			s.cache.mu.Unlock()
			turn(b, last, KeepNothing)
		}
	})
	b.Run("turn", func(b *testing.B) {
		const stretch = 50 // then it branches again, so that the length stays about the same
		id := last
		for i := 1; b.Loop(); i++ {
			if id = turn(b, id, KeepStored); i%stretch == 0 {
				id = last
			}
		}
	})
}
