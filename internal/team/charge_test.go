package team

import (
	"testing"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestWhatATurnCountsAs(t *testing.T) {
	call := func(model string) report.Call {
		return report.Call{Model: model, Accepted: true, Sent: 900, Usage: &wire.Usage{InputTokens: 5, TotalTokens: 5}}
	}
	member := New(Policy{Prices: map[string]Price{"priced": {}}}, ledger.New(nil, nil)).Member("t", "ann")
	for name, c := range map[string]struct {
		turn report.Turn
		want ledger.Counts
	}{
		"refused":         {report.Turn{Incremental: true, Calls: []report.Call{{Model: "priced", Sent: 900}}}, ledger.Counts{}},
		"refused prewarm": {report.Turn{Prewarm: true, Failure: &wire.Error{}}, ledger.Counts{}},
		"prewarm":         {report.Turn{Prewarm: true}, ledger.Counts{BytesIn: 30}},
		"continues nothing": {
			report.Turn{Calls: []report.Call{call("free"), call("free")}},
			ledger.Counts{Turns: 1, InputTokens: 10, UnpricedTurns: 1, UnpricedTokens: 10},
		},
		"falls back": {
			report.Turn{Incremental: true, Searches: 2, PrefixChanged: "tools", Calls: []report.Call{call("free"), call("priced")}},
			ledger.Counts{Turns: 1, InputTokens: 10, Priced: true, UnpricedTokens: 5, BytesIn: 30, BytesOut: 900, Searches: 2, CacheMisses: [5]int64{1: 1}},
		},
	} {
		c.turn.BytesIn = 30
		var got ledger.Counts
		for _, row := range member.Charge(&c.turn) {
			got.Add(row.Counts)
		}
		if got != c.want {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
