package bench

import (
	"maps"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestFaultsFallAtTheSameFractions(t *testing.T) {
	outage, effort := fault{isOutage: true}, fault{changesEffort: true}
	for steps, want := range map[int]map[int]fault{
		600: {100: {}, 200: outage, 300: {}, 400: effort, 500: {}},
		6:   {1: {}, 2: outage, 3: {}, 4: effort, 5: {}},
		2:   {0: outage, 1: effort},
		1:   {0: {isOutage: true, changesEffort: true}},
	} {
		if got := placeFaults(steps); !maps.Equal(got, want) {
			t.Errorf("%d steps: got %v", steps, got)
		}
	}
}

func TestBadNetwork(t *testing.T) {
	b := newBench(t)
	testkit.Must(t, b.Play(t.Context(), Synthetic(17, 4096, ToolsSize)))
	if effort := rawjson.Value(b.rig.model.lastBody()).Get("reasoning", "effort").Str(); effort != "high" {
		t.Errorf("the last request had the effort %q", effort)
	}

	ways := map[string]*Way{}
	for _, way := range b.Report("", false, 1e6).Ways {
		ways[way.Name] = way
	}
	sent := func(name string, step int) int64 { return ways[name].Cumulative[step] - ways[name].Cumulative[step-1] }
	const dropped, left = 3, 6 // the steps after the first drop and after the outage
	for step := 1; step < 18; step++ {
		calm, bad := sent("websocket_deflate", step), sent("websocket_deflate_bad_network", step)
		wasFull, wasHTTP := bad > 7*calm, bad >= sent("http", step)
		if wasFull != (step == dropped || step >= left) || wasHTTP != (step >= left) {
			t.Errorf("step %d with no link: %d bytes, and %d on a calm network", step, bad, calm)
		}
		// A new socket costs a handshake and the tools, but not the history.
		extra, wasCut := sent("link_bad_network", step)-sent("link", step), step%3 == 0
		if (extra > 2000) != wasCut || extra > ToolsSize {
			t.Errorf("step %d over the link: %d bytes more than on a calm network", step, extra)
		}
	}
}
