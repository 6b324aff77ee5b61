package ledger

import (
	"strconv"
	"testing"
)

func TestPriceThatComesLaterLeavesEarlierTurnsMarked(t *testing.T) {
	dir := t.TempDir()
	priced := Counts{Turns: 1, InputTokens: 50, Priced: true, Cost: 1, CacheMisses: [5]int64{1: 2, 4: 1}}
	for _, c := range []Counts{oneTurn, priced, priced} {
		l := New(Folder(dir), nil)
		l.Add(Row{Day: DayOf(l.now()), Model: "m", Counts: c})
		l.Close(t.Context())
	}
	l := New(Folder(dir), nil)
	defer l.Close(t.Context())
	rows, err := l.Rows(t.Context(), Query{To: "9999"})
	var sum Counts
	for _, row := range rows {
		sum.Add(row.Counts)
	}
	if cause, turns := sum.CommonestMiss(); err != nil || sum.UnpricedTurns != 1 || sum.UnpricedTokens != 3 || sum.Cost != 2 || cause != "tools" || turns != 4 {
		t.Errorf("%+v, %v", sum, err)
	}
}

func TestNoTenantEscapesItsBudgetInACrowd(t *testing.T) {
	const tenants = 20000
	l := New(nil, nil)
	today := DayOf(l.now())
	for i := range tenants {
		l.Add(Row{Day: today, Tenant: strconv.Itoa(i), Model: "m", Counts: oneTurn})
	}
	for i := range tenants {
		if spent := l.Spent(t.Context(), strconv.Itoa(i), "", today).Tokens; spent < 3 || spent > 60 || i < crowdedRows && spent != 3 {
			t.Fatalf("tenant %d has spent %d", i, spent)
		}
	}
	if idle := l.Spent(t.Context(), "idle", "ann", today); idle != (Spent{}) {
		t.Errorf("a key with a name answers for %v", idle)
	}
	rows, _ := l.Rows(t.Context(), Query{To: "9999"})
	if held := len(l.unsaved[today].fresh.rows); held > crowdedRows+sharedRows || len(rows) != crowdedRows+1 {
		t.Errorf("%d rows are held, and %d listed", held, len(rows))
	}

	l.known[today] = knownDay{tenants: tenantTotals{"stored": {rows: 1}}}
	l.Add(Row{Day: today, Tenant: "stored", Model: "m", Counts: oneTurn})
	if l.unsaved[today].fresh.tenants["stored"].rows != 1 {
		t.Error("a tenant with a row in the store was put in a shared one, where its budget will not look")
	}
}
