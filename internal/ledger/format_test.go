package ledger_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/testkit"
)

var newFixture = flag.String("new-fixture", "", "write a fixture of the current format to this absolute path, which must not exist")

// A fixture is written by a clock that is far behind its rows, so it does not expire.
var fixtureRows = []ledger.Row{
	{Day: "2200-01-01", Tenant: "t1", Counts: ledger.Counts{BytesIn: 9}},
	{Day: "2200-01-02", Tenant: "t2", KeyName: "李 雷", Model: "m\x00\xff", Counts: ledger.Counts{
		Turns: 1, Unmetered: 2, InputTokens: 300, CachedTokens: 4, OutputTokens: 5, Priced: true, Cost: 0.25,
		EstimatedTokens: 6, EstimatedCost: 0.5, BytesIn: 7 << 32, BytesOut: 8,
	}},
}

// withDetails returns the rows of the fixtures that have details, which are all but the first.
func withDetails() []ledger.Row {
	rows := slices.Clone(fixtureRows)
	c := &rows[1].Counts
	c.UnpricedTurns, c.UnpricedTokens, c.DownloadPlain, c.DownloadSent, c.Searches = 1, 10, 11, 12, 13
	c.CacheMisses = [...]int64{14, 15, 16, 17, 18}
	return rows
}

// Every format that has been released must open, whole, for good. Never rewrite a fixture.
func TestReleasedFormats(t *testing.T) {
	if *newFixture != "" {
		writeFixture(t, *newFixture)
	}
	folders, err := filepath.Glob("testdata/format*")
	if err != nil || len(folders) == 0 {
		t.Fatalf("there is no fixture (%v)", err)
	}
	for _, folder := range folders {
		dir, want := t.TempDir(), withDetails()
		if filepath.Base(folder) == "format1" {
			want = fixtureRows
		}
		testkit.Must(t, os.CopyFS(dir, os.DirFS(folder)))
		t.Run(folder+"/file", func(t *testing.T) { checkFixture(t, filepath.Join(dir, "state.db"), want) })
		t.Run(folder+"/redis", func(t *testing.T) {
			redis := testkit.NewRedis(t, "--dir", dir, "--appendonly", "no")
			redis.AwaitLoaded()
			checkFixture(t, redis.URL, want)
		})
	}
}

func checkFixture(t *testing.T, url string, want []ledger.Row) {
	l := startAt(t, openStorage(t, url), time.Date(2200, 1, 2, 12, 0, 0, 0, time.UTC))
	if got := rowsOf(t, l, everything); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
	if got := l.Spent(t.Context(), "t2", "", "2200-01-01"); got != (ledger.Spent{Tokens: 311, Cost: 0.75, HasEstimates: true}) {
		t.Errorf("spent %+v", got)
	}
}

func writeFixture(t *testing.T, dir string) {
	testkit.Must(t, os.MkdirAll(filepath.Dir(dir), 0o750))
	testkit.Must(t, os.Mkdir(dir, 0o750))
	redis := testkit.NewRedis(t, "--dir", dir, "--appendonly", "no")
	for _, url := range []string{filepath.Join(dir, "state.db"), redis.URL} {
		t.Run("write", func(t *testing.T) { // Its end closes the ledger and the store.
			l := start(t, openStorage(t, url))
			for _, row := range withDetails() {
				l.Add(row)
			}
		})
	}
	redis.CLI("save")
}
