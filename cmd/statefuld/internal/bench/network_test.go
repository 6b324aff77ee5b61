package bench

import (
	"maps"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestFaultsFallAtTheSameFractions(t *testing.T) {
	cut, outage, effort := fault{isInAnswer: true}, fault{isOutage: true}, fault{changesEffort: true}
	for steps, want := range map[int]map[int]fault{
		600: {100: cut, 200: outage, 300: cut, 400: effort, 500: cut},
		6:   {1: cut, 2: outage, 3: cut, 4: effort, 5: cut},
		2:   {0: {isInAnswer: true, isOutage: true}, 1: {isInAnswer: true, changesEffort: true}},
		1:   {0: {isInAnswer: true, isOutage: true, changesEffort: true}},
	} {
		if got := placeFaults(steps); !maps.Equal(got, want) {
			t.Errorf("%d steps: got %v", steps, got)
		}
	}
}

func TestBadNetwork(t *testing.T) {
	b := newBench(t)
	testkit.Must(t, b.Play(t.Context(), Synthetic(17, 4096, 0, ToolsSize)))
	if effort := rawjson.Value(*b.rig.model.script.Load().body.Load()).Get("reasoning", "effort").Str(); effort != "high" {
		t.Errorf("the last request had the effort %q", effort)
	}

	ways := map[string]*Way{}
	for _, way := range b.Report("", false, 1e6).Ways {
		ways[way.Name] = way
		if want := map[string]int64{"websocket_deflate_bad_network": 3}[way.Name]; way.RepeatedCalls != want {
			t.Errorf("%s repeated %d calls", way.Name, way.RepeatedCalls)
		}
	}
	// The last answer alone has 100 deltas, each of over 150 bytes before compression.
	plain, link := ways["websocket"], ways["link"]
	if last := plain.DownBytes - plain.CumulativeDown[16]; last < 100*150 || link.DownBytes < 1000 || link.DownBytes > plain.DownBytes/3 {
		t.Errorf("%d bytes came down a plain socket, %d of them at the end, and %d down the link", plain.DownBytes, last, link.DownBytes)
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
		// After a cut in an answer, the tools go with the next request.
		extra, isFirst := sent("link_bad_network", step)-sent("link", step), step%6 == 0 || step%6 == 4
		if (extra > 3000) != isFirst || extra > ToolsSize {
			t.Errorf("step %d over the link: %d bytes more than on a calm network", step, extra)
		}
	}
}

func TestThoughtsComeDownATokenAtATime(t *testing.T) {
	const tokens = 50
	b := newBench(t)
	testkit.Must(t, b.Play(t.Context(), Synthetic(2, 10, tokens*tokenLength, 0)))
	if sums := b.Report("", false, 1e6).Ways[1].CumulativeDown; sums[1]-sums[0] < tokens*150 {
		t.Errorf("the download grew as %v", sums)
	}
}
