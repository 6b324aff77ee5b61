package usage

import (
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/ledger"
)

var (
	priced   = ledger.Counts{Turns: 1, InputTokens: 2000, CachedTokens: 500, OutputTokens: 10, Priced: true, Cost: 0.25}
	unpriced = ledger.Counts{Turns: 1, InputTokens: 2000, OutputTokens: 10}
)

func TestNothingUnknownLooksFree(t *testing.T) {
	for want, counts := range map[string][]ledger.Counts{
		"1 turn, 2,000 tokens in (25% cached), 10 out, cost 0.2500": {priced},
		"cost unknown (no price is set)":                            {unpriced},
		"cost over 0.2500; 1 turn had no price":                     {priced, unpriced},
		"cost unknown; the provider reported no tokens for 1 call":  {{Turns: 1, Unmetered: 1, Priced: true}},
		"cost about 0.5000; the provider":                           {{Turns: 1, Unmetered: 1, Priced: true, EstimatedTokens: 9, EstimatedCost: 0.5}},
		"cost 0.00000001":                                           {{Turns: 1, Priced: true, Cost: 1e-12}},
	} {
		var sum Sum
		if sum.Line() != "" {
			t.Error("an empty sum has a line")
		}
		for _, c := range counts {
			sum.Add(c)
		}
		if !strings.Contains(sum.Line(), want) {
			t.Errorf("want %q in %q", want, sum.Line())
		}
	}
}

func TestBookKeepsUnpricedTurnsApartAndNamesStayText(t *testing.T) {
	book := Open(t.TempDir(), nil)
	defer book.Close(t.Context())
	const name = "m\x1b[2J\t\n\u009b\xff"
	book.Record([]ledger.Row{{Model: name, Counts: priced}, {Model: name, Counts: unpriced}, {Counts: ledger.Counts{BytesIn: 1}}})
	rows, err := book.Read(t.Context(), ledger.Query{To: "9999"})
	table := Table(rows)
	if err != nil || strings.Count(table, "over 0.2500") != 2 || strings.ContainsAny(table, "\x1b\t\u009b") || strings.Count(table, "\n") != 5 {
		t.Errorf("%v\n%s", err, table)
	}
}

func TestMarksOfAServerAreShown(t *testing.T) {
	rows, err := ParseRows([]byte(`{"data":[{"day":"d","searches":1},{"day":"d","model":"m","turns":3,"cost":2,"unpriced_turns":2,"estimated_tokens":5,"estimated_cost":1}]}`))
	for _, want := range []string{"over 3.0000", "2 turns had no price", "an estimated 5 tokens"} {
		if table := Table(rows); err != nil || len(rows) != 1 || !strings.Contains(table, want) {
			t.Errorf("want %q: %v\n%s", want, err, table)
		}
	}
}

func TestParseRowsRefusesOtherLists(t *testing.T) {
	for _, answer := range []string{"<html>", "{}", `{"data":[{"id":"m"}]}`} {
		if _, err := ParseRows([]byte(answer)); err == nil {
			t.Errorf("%s was taken", answer)
		}
	}
	rows, err := ParseRows([]byte(`{"data":[{"day":"d","key":"a","model":"m","turns":1,"cost":null},{"day":"d","key":"b","model":"m","turns":1,"cost":2}]}`))
	if table := Table(rows); err != nil || !strings.Contains(table, "over 2.0000") || !strings.Contains(table, "2 keys") {
		t.Errorf("%v\n%s", err, table)
	}
}
