package team

import (
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

func TestPeriods(t *testing.T) {
	lateSunday := time.Date(2027, 2, 1, 1, 30, 0, 0, time.FixedZone("east", 2*60*60)) // 31 January in UTC
	for per, want := range map[string]string{"day": "01-31 02-01", "week": "01-25 02-01", "month": "01-01 02-01", "": "01-01 02-01"} {
		if start, end := (Budget{Per: per}).period(lateSunday); start.Format("01-02 ")+end.Format("01-02") != want {
			t.Errorf("%s: %v to %v", per, start, end)
		}
	}
}

func TestEachKindOfTokenHasItsPrice(t *testing.T) {
	u := &wire.Usage{InputTokens: 6, OutputTokens: 4}
	u.InputDetails.CachedTokens, u.InputDetails.CacheWriteTokens = 2, 3
	price := Price{Input: 1e6, Cached: 10e6, CacheWrite: 100e6, Output: 1000e6}
	if cost := price.costOf(u); cost != 4321 {
		t.Errorf("got %v", cost)
	}
	u.InputDetails.CachedTokens = 99 // more than there was input
	if cost := price.costOf(u); cost != 4060 {
		t.Errorf("got %v", cost)
	}
}

func TestRoundingLeavesNothingOfABudget(t *testing.T) {
	var spent float64
	for range 10 {
		spent += 0.1
	}
	if used := share(spent, 1); used != 1 {
		t.Errorf("%v of it is used", used)
	}
}
