package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/state" //nolint:depguard // only the tests, which need the real stores
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The tests' clock stands still, so that none meets a midnight.
var noon = time.Date(2030, 6, 15, 12, 0, 0, 0, time.UTC)

const today ledger.Day = "2030-06-15"

var everything = ledger.Query{From: "0001-01-01", To: "9999-12-31"}

func daysAgo(n int) ledger.Day { return ledger.DayOf(noon.AddDate(0, 0, -n)) }

func openStorage(t testing.TB, url string) ledger.Storage {
	store, err := state.Open(t.Context(), url, state.Options{})
	testkit.Must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store.Ledger()
}

func start(t testing.TB, storage ledger.Storage) *ledger.Ledger { return startAt(t, storage, noon) }

func startAt(t testing.TB, storage ledger.Storage, now time.Time) *ledger.Ledger {
	l := ledger.NewWithClock(storage, nil, func() time.Time { return now })
	t.Cleanup(func() { l.Close(t.Context()) })
	return l
}

func eachStore(t *testing.T, test func(*testing.T, ledger.Storage)) {
	for name, url := range map[string]func(*testing.T) string{
		"memory":  func(*testing.T) string { return "memory" },
		"file":    func(t *testing.T) string { return filepath.Join(t.TempDir(), "state.db") },
		"redis":   func(t *testing.T) string { return testkit.NewRedis(t).URL },
		"cluster": func(t *testing.T) string { return testkit.NewCluster(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, openStorage(t, url(t)))
		})
	}
}

// turn is a row that spends one token.
func turn(day ledger.Day, name, model string) ledger.Row {
	return ledger.Row{Day: day, Tenant: name, KeyName: name, Model: model, Counts: ledger.Counts{Turns: 1, InputTokens: 1, Priced: true}}
}

func rowsOf(t testing.TB, l *ledger.Ledger, q ledger.Query) []ledger.Row {
	t.Helper()
	rows, err := l.Rows(t.Context(), q)
	testkit.Must(t, err)
	return rows
}

func annSpent(t *testing.T, l *ledger.Ledger) int64 {
	return l.Spent(t.Context(), "ann", "ann", daysAgo(31)).Tokens
}

func awaitSpent(t *testing.T, l *ledger.Ledger, want int64) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint("ann has spent ", want), func() bool { return annSpent(t, l) == want })
}

// wantTurns checks that the budget and the report agree on ann's turns.
func wantTurns(t *testing.T, l *ledger.Ledger, want int64) {
	t.Helper()
	var turns int64
	for _, row := range rowsOf(t, l, ledger.Query{From: daysAgo(1), To: today, Tenant: "ann"}) {
		turns += row.Turns
	}
	if spent := annSpent(t, l); turns != want || spent != want {
		t.Fatalf("%d turns and %d tokens, want %d", turns, spent, want)
	}
}

func TestQueriesInMemory(t *testing.T) {
	l := start(t, nil)
	want := []ledger.Row{turn(daysAgo(2), "bob", "a"), turn(today, "ann", "a"), turn(today, "ann", "b"), turn(today, "bob", "a")}
	want[0].Counts = ledger.Counts{InputTokens: 10, CachedTokens: 5, OutputTokens: 20, EstimatedTokens: 40, Cost: 1, EstimatedCost: 2, Priced: true}
	for _, row := range []ledger.Row{want[2], turn("", "bob", "a"), want[0], want[1]} {
		l.Add(row)
	}
	for q, want := range map[ledger.Query][]ledger.Row{
		everything:                              want,
		{From: daysAgo(2), To: daysAgo(2)}:      want[:1],
		{From: today, To: today, Tenant: "bob"}: want[3:],
	} {
		if got := rowsOf(t, l, q); !slices.Equal(got, want) {
			t.Errorf("%v gives %v", q, got)
		}
	}
	for since, want := range map[ledger.Day]ledger.Spent{daysAgo(2): {Tokens: 71, Cost: 3, HasEstimates: true}, daysAgo(1): {Tokens: 1}} {
		if got := l.Spent(t.Context(), "bob", "bob", since); got != want {
			t.Errorf("since %s: %v", since, got)
		}
	}
}

func TestReplicasAndRestartsAgree(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, storage ledger.Storage) {
		replicas := []*ledger.Ledger{start(t, storage), start(t, storage), start(t, storage)}
		var adding sync.WaitGroup
		for _, l := range replicas {
			adding.Go(func() {
				for i := range 100 {
					l.Add(turn(today, "ann", strconv.Itoa(i%3)))
					time.Sleep(7 * time.Millisecond) // It spreads the counts over several batches.
				}
			})
		}
		adding.Wait()
		for _, l := range replicas {
			awaitSpent(t, l, 300)
			wantTurns(t, l, 300)
		}
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		replicas[0].Add(turn(daysAgo(1), "ann", "last"))
		replicas[0].Close(ended)
		restarted := start(t, storage)
		if all, todays := annSpent(t, restarted), restarted.Spent(t.Context(), "ann", "ann", today).Tokens; all != 301 || todays != 300 {
			t.Errorf("just after a restart, ann has spent %d, and %d of it today", all, todays)
		}
	})
}

func TestLostReplyCountsOnce(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t)
	relay := testkit.NewRelay(t, redis.Addr)
	l, other := start(t, openStorage(t, relay.URL)), start(t, openStorage(t, redis.URL))
	l.Add(turn(today, "ann", "m"))
	awaitSpent(t, other, 1) // Redis now has the script, so the next call of it is a write.

	lost := relay.LoseReply(func(c testkit.Command) bool { return c.IsScript() && c.Has(":usage:") }, func() {
		other.Add(turn(today, "ann", "m"))
		other.Close(t.Context())
	})
	l.Add(turn(today, "ann", "m"))
	testkit.Eventually(t, "the reply is lost", lost)
	awaitSpent(t, l, 3)
	l.Close(t.Context())
	wantTurns(t, start(t, openStorage(t, redis.URL)), 3)
}

func TestOutage(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t)
	storage := openStorage(t, redis.URL)
	l, other := start(t, storage), start(t, storage)
	other.Add(turn(today, "ann", "m"))
	awaitSpent(t, l, 1)

	redis.Kill()
	late := start(t, storage)
	l.Add(turn(today, "ann", "m"))
	if _, err := l.Rows(t.Context(), everything); !errors.Is(err, state.ErrUnavailable) {
		t.Errorf("a report during the outage gives %v", err)
	}
	l.Add(turn(today, "ann", "m"))
	if known, unknown := annSpent(t, l), annSpent(t, late); known != 3 || unknown != 0 {
		t.Errorf("during the outage the replicas say %d and %d", known, unknown)
	}
	redis.Start()
	awaitSpent(t, late, 3)
	wantTurns(t, l, 3)
}

// A watchedStorage counts the calls to a real one, and lets a test step in at a write.
type watchedStorage struct {
	ledger.Storage
	revisions, reads, writes atomic.Int64
	aroundWrite              func(write func() error) error
}

func (w *watchedStorage) Revision(ctx context.Context, day ledger.Day) (string, error) {
	w.revisions.Add(1)
	return w.Storage.Revision(ctx, day)
}

func (w *watchedStorage) Read(ctx context.Context, day ledger.Day, writer string) (ledger.Page, error) {
	w.reads.Add(1)
	return w.Storage.Read(ctx, day, writer)
}

func (w *watchedStorage) Replace(ctx context.Context, day ledger.Day, writer, old string, p ledger.Page, life time.Duration) error {
	write := func() error { return w.Storage.Replace(ctx, day, writer, old, p, life) }
	if w.writes.Add(1) == 1 && w.aroundWrite != nil {
		return w.aroundWrite(write)
	}
	return write()
}

func TestCountsAreExactDuringAWrite(t *testing.T) {
	t.Parallel()
	step := make(chan struct{})
	pause := func() {
		step <- struct{}{}
		<-step
	}
	storage := &watchedStorage{Storage: openStorage(t, "memory"), aroundWrite: func(write func() error) error {
		pause()
		err := write()
		pause()
		return errors.Join(err, errors.New("the reply is lost"))
	}}
	l := start(t, storage)
	l.Add(turn(today, "ann", "m"))
	for want := int64(2); want <= 3; want++ {
		<-step
		l.Add(turn(today, "ann", "m"))
		t.Run("paused", func(t *testing.T) { wantTurns(t, l, want) })
		step <- struct{}{}
	}
	l.Close(t.Context())
	wantTurns(t, start(t, storage), 3)
}

func TestWriteThatLostARaceIsMadeAgain(t *testing.T) {
	t.Parallel()
	for _, before := range []int64{0, 1} {
		shared := openStorage(t, "memory")
		addOne := func() {
			other := start(t, shared)
			other.Add(turn(today, "ann", "m"))
			other.Close(t.Context())
		}
		for range before {
			addOne()
		}
		l := start(t, &watchedStorage{Storage: shared, aroundWrite: func(write func() error) error {
			addOne()
			return write()
		}})
		l.Add(turn(today, "ann", "m"))
		l.Close(t.Context())
		wantTurns(t, start(t, shared), before+2)
	}
}

func TestIdleLedgerOnlyLooksAtRevisions(t *testing.T) {
	t.Parallel()
	storage := &watchedStorage{Storage: openStorage(t, "memory")}
	l := start(t, storage)
	l.Add(turn(today, "ann", "m"))
	testkit.Eventually(t, "the turn is written", func() bool { return storage.writes.Load() == 1 })
	reads := storage.reads.Load()
	testkit.Eventually(t, "some rounds have passed", func() bool { return storage.revisions.Load() > 3 })
	l.Close(t.Context())
	if storage.writes.Load() != 1 || storage.reads.Load() != reads {
		t.Errorf("%d writes, and %d further reads", storage.writes.Load(), storage.reads.Load()-reads)
	}
}

func TestTurnAcrossMidnightReachesOtherReplicas(t *testing.T) {
	t.Parallel()
	storage := openStorage(t, "memory")
	other := startAt(t, storage, noon.Add(12*time.Hour+time.Minute))
	awaitSpent(t, other, 0)
	start(t, storage).Add(turn(today, "ann", "m"))
	awaitSpent(t, other, 1)
}

// An earlierRelease sees a page as a replica does that knows nothing of details.
type earlierRelease struct{ ledger.Storage }

func (e earlierRelease) Read(ctx context.Context, day ledger.Day, writer string) (ledger.Page, error) {
	page, err := e.Storage.Read(ctx, day, writer)
	page.Details = nil
	return page, err
}

func (e earlierRelease) Replace(ctx context.Context, day ledger.Day, writer, old string, p ledger.Page, life time.Duration) error {
	p.Details = nil
	return e.Storage.Replace(ctx, day, writer, old, p, life)
}

func TestRollingUpgradeLosesNoCounts(t *testing.T) {
	t.Parallel()
	storage := openStorage(t, testkit.NewRedis(t).URL)
	for i, replica := range []ledger.Storage{earlierRelease{storage}, storage, earlierRelease{storage}, storage} {
		l, row := start(t, replica), turn(today, "ann", "m")
		row.Priced, row.Searches = i > 0, int64(i%2)
		l.Add(row)
		l.Close(t.Context())
	}
	want := ledger.Counts{Turns: 4, InputTokens: 4, Priced: true, UnpricedTurns: 1, UnpricedTokens: 1, Searches: 2}
	if rows := rowsOf(t, start(t, storage), everything); len(rows) != 1 || rows[0].Counts != want {
		t.Errorf("got %+v", rows)
	}
}

func TestUnknownFormatIsLeftAlone(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t)
	key := "statefuld:1:usage:" + string(today)
	redis.CLI("hset", key, "revision", "r", "rows", "2 from a later release")
	storage := openStorage(t, redis.URL)
	l := start(t, storage)
	l.Add(turn(today, "ann", "m"))
	l.Add(turn(daysAgo(1), "ann", "m"))
	l.Close(t.Context())
	if _, err := l.Rows(t.Context(), everything); err == nil || redis.CLI("hget", key, "rows") != "2 from a later release" {
		t.Errorf("the report's error is %v, and the rows are %q", err, redis.CLI("hget", key, "rows"))
	}
	if own, others := annSpent(t, l), annSpent(t, start(t, storage)); own != 2 || others != 1 {
		t.Errorf("the replicas say %d and %d", own, others)
	}
}

func fillHistory(t testing.TB, storage ledger.Storage) {
	l := start(t, storage)
	for day := range 401 {
		for key := range 50 {
			l.Add(turn(daysAgo(day), strconv.Itoa(key), "m"))
		}
	}
	l.Close(t.Context())
}

func TestDaysAreKeptFor400Days(t *testing.T) {
	redis := testkit.NewRedis(t)
	storage := openStorage(t, redis.URL)
	fillHistory(t, storage)
	if rows := rowsOf(t, start(t, storage), everything); len(rows) != 401*50 || rows[0].Day != daysAgo(400) {
		t.Errorf("%d rows", len(rows))
	}
	seconds, _ := strconv.Atoi(redis.CLI("ttl", "statefuld:1:usage:"+string(daysAgo(400))))
	if life := (time.Duration(seconds) * time.Second).Round(time.Hour); life != 12*time.Hour {
		t.Errorf("the oldest day has %v to live", life)
	}
}

func BenchmarkWholeHistory(b *testing.B) {
	storage := openStorage(b, testkit.NewRedis(b).URL)
	fillHistory(b, storage)
	l := start(b, storage)
	for b.Loop() {
		rowsOf(b, l, everything)
	}
}
