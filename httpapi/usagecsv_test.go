package httpapi

import (
	"testing"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestUsageAsCSV(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{})
	add := func(model string, c ledger.Counts) {
		r.ledger.Add(ledger.Row{Tenant: "t", KeyName: "@ann", Model: model, Counts: c})
	}
	add("=a", ledger.Counts{Turns: 1, InputTokens: 7})
	add("=a", ledger.Counts{Turns: 1, Priced: true, Cost: 0.1, EstimatedTokens: 9, EstimatedCost: 10})
	add("b", ledger.Counts{Turns: 1, Priced: true, Cost: 0.2})
	add("", ledger.Counts{Searches: 4})
	for query, want := range map[string][]string{
		"format=csv":             {"day,key,model,", ",'@ann,'=a,2,0,7,0,0,0.1,1,7,9,10,0\n", ",'@ann,,0,0,0,0,0,,0,0,0,0,4\n", "!total"},
		"format=csv&totals=true": {"\ntotal,,,3,0,7,0,0,0.3,1,7,9,10,4\n"},
		"days=2":                 {`"cost":0.1,"unpriced_turns":1,"unpriced_tokens":7,"estimated_tokens":9,"estimated_cost":10}`},
	} {
		wantShown(t, r.client().Do("GET", "/usage?"+query, ""), 200, want...)
	}
	for query, want := range map[string]string{
		"format=xml": "'format'", "totals=true": "'totals'", "format=csv&totals=x": "'totals'", "month=1": "'month'", "days=1;to=2": "days=1;to=2",
	} {
		wantShown(t, r.client().Do("GET", "/usage?"+query, ""), 400, want)
	}
}

func TestNoNameIsAFormula(t *testing.T) {
	for name, want := range map[string]string{
		"gpt-5 @x": "gpt-5 @x", "=1": "'=1", "+1": "'+1", "  -1": "  '-1", "\u200b@a": "\u200b'@a", "＝1": "'＝1",
		"\ta": "'\ta", "\r=1": "'\r'=1", "a;=1": "a;'=1", "a\n\"=1": "a\n\"'=1",
	} {
		if got := textCell(name); got != want {
			t.Errorf("%q became %q", name, got)
		}
	}
}

func TestUsageAsCSVShowsAMemberOnlyTheirOwn(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{Options: Options{Keys: []Key{{Name: "ann", Secret: "sk-ann"}}}})
	for _, name := range []string{"ann", "bob"} {
		r.ledger.Add(ledger.Row{Tenant: tenantOf(Key{Name: name}).tenant, KeyName: name, Model: "m", Counts: ledger.Counts{Turns: 1}})
	}
	wantShown(t, testkit.NewClient(t, r.url, "sk-ann").Do("GET", "/usage?format=csv&totals=1", ""), 200, ",ann,", "total,,,1,", "!bob")
}
