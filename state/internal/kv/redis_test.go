package kv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestRedisTakesLongChanges(t *testing.T) {
	t.Parallel()
	server := testkit.NewRedis(t)
	b := openRedis(t, server.URL)
	var c Change
	for i := range 10_001 {
		c.Set = append(c.Set, Pair{fmt.Sprint("f", i), []byte("v")})
		c.Delete = append(c.Delete, fmt.Sprint("f", i+1))
	}
	testkit.Must(t, b.Apply(t.Context(), "k", c))
	if got := server.CLI("hgetall", "k"); got != "f0\nv" {
		t.Errorf("the hash holds %.100q", got)
	}
}

func TestRedisWalksPastLargeRecords(t *testing.T) {
	t.Parallel()
	server := testkit.NewRedis(t)
	remote, reference := openRedis(t, server.URL), NewMemory(1<<30)
	var chain Change
	node := NoLink
	for i, size := range []int{0, 3 << 20, 9, largeRecord, largeRecord, 9, 9, largeRecord} {
		record := []byte("2\x10" + node + strings.Repeat("x", size))
		node = fmt.Sprintf("%016x", i)
		chain.Set = append(chain.Set, Pair{RecordPrefix + node, record})
	}
	testkit.Must(t, errors.Join(remote.Apply(t.Context(), "k", chain), reference.Apply(t.Context(), "k", chain)))
	for from := range len(chain.Set) + 1 {
		for _, limit := range []int{1, 4, 100} {
			node := fmt.Sprintf("%016x", from)
			got, err := remote.Walk(t.Context(), "k", node, limit)
			want, _ := reference.Walk(t.Context(), "k", node, limit)
			if err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
				t.Errorf("from %d, limit %d: %d records (%v), want %d", from, limit, len(got), err, len(want))
			}
		}
	}
}

func TestFullRedisTakesOnlyRemovals(t *testing.T) {
	t.Parallel()
	server := testkit.NewRedis(t)
	b := openRedis(t, server.URL)
	text := func(field string, size int) Pair { return Pair{field, bytes.Repeat([]byte("x"), size)} }
	for name, c := range map[string]struct {
		Change
		want error
	}{
		"an addition":        {Change{Set: []Pair{text("new", 1)}}, ErrFull},
		"a larger exchange":  {Change{Set: []Pair{text("new", 1000)}, Delete: []string{"a"}}, ErrFull},
		"a shortening":       {Change{Set: []Pair{text("a", 90), text("note", 40)}}, nil},
		"a noted deletion":   {Change{Set: []Pair{text("note", 40)}, Delete: []string{"a"}}, nil},
		"a counted deletion": {Change{Delete: []string{"a"}, Add: []Counter{{"n", 1}}}, nil},
		"a drop":             {Change{Drop: true}, nil},
	} {
		server.CLI("config", "set", "maxmemory", "0")
		testkit.Must(t, b.Apply(t.Context(), name, Change{Set: []Pair{text("a", 100)}}))
		server.CLI("config", "set", "maxmemory", "1")
		err := b.Apply(t.Context(), name, c.Change)
		unchanged := server.CLI("hstrlen", name, "a") == "100"
		if !errors.Is(err, c.want) || unchanged != (c.want != nil) {
			t.Errorf("%s: got %v, want %v; unchanged: %v", name, err, c.want, unchanged)
		}
	}
}
