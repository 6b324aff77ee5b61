package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestTheHeapGrowsByWhatACollectionCosts(t *testing.T) {
	for name, c := range map[string]struct {
		liveMiB, scannedMiB uint64
		want                int
	}{
		"before the first collection": {0, 0, 100},
		"small":                       {8, 4, 100},
		"middling":                    {32, 4, 50},
		"nearly all text":             {400, 10, 25},
		"half pointers":               {400, 200, 50},
		"more stacks than heap":       {400, 900, 100},
	} {
		if got := growthPercent(c.liveMiB*mebibyte, c.scannedMiB*mebibyte); got != c.want {
			t.Errorf("%s: the heap may grow by %d%%, want %d%%", name, got, c.want)
		}
	}
}

func TestTheCollectorIsPacedUnlessGOGCIsSet(t *testing.T) {
	percentOf := func(s *server) string {
		metrics := s.client("k").Do(http.MethodGet, "/metrics", "").Body
		return strings.Join(matches(string(metrics), `(?m)^go_gc_gogc_percent (\S+)`), " ")
	}
	up := testkit.NewUpstream(t)
	paced, set := startServer(t, "--upstream", up.URL, "--store", "memory"), newServer(t, "--upstream", up.URL, "--store", "memory")
	set.Env = append(set.Env, "GOGC=77")
	set.Start()
	if got := percentOf(set); got != "77" {
		t.Errorf("with GOGC=77, the heap may grow by %s%%", got)
	}
	atFirst := percentOf(paced)
	testkit.Eventually(t, "a larger heap to get a lower percentage", func() bool {
		paced.client("k").Must(`"store":false,"generate":false,"input":%q`, strings.Repeat("x", 4*mebibyte))
		return percentOf(paced) != atFirst
	})
}
