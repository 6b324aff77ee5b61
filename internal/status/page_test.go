package status

import (
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/testkit"
)

var tags = regexp.MustCompile(`(?s)<style>.*?</style>|<[^>]*>`)

// wantText checks the words of a page, with one space in place of its markup.
func wantText(t *testing.T, p Page, phrases ...string) {
	t.Helper()
	html, err := p.Render(http.Header{})
	testkit.Must(t, err)
	text := strings.Join(strings.Fields(tags.ReplaceAllString(strings.ReplaceAll(string(html), "&#43;", "+"), " ")), " ")
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in %.2000s", phrase, text)
		}
	}
}

func twoKeys() Page {
	p := emptyPage()
	p.Rows = []ledger.Row{
		{Day: daysAgo(29), Tenant: "a", KeyName: "ann", Model: "dear", Counts: ledger.Counts{Turns: 2, InputTokens: 1000, CachedTokens: 900, OutputTokens: 500, Priced: true, Cost: 30, BytesIn: 100, BytesOut: 4000}},
		{Day: daysAgo(0), Tenant: "0123456789", Model: "cheap", Counts: ledger.Counts{Turns: 1, Unmetered: 1, InputTokens: 3000, CachedTokens: 100, Priced: true, Cost: 1.5, EstimatedTokens: 7e6, EstimatedCost: 7}},
		{Day: daysAgo(0), Tenant: "c", KeyName: "refused", Counts: ledger.Counts{BytesIn: 300}},
	}
	return p
}

func TestFigures(t *testing.T) {
	p := twoKeys()
	p.Rows[1].Unmetered, p.Rows[1].EstimatedTokens, p.Rows[1].EstimatedCost = 0, 0, 0
	p.Budgets = []Budget{costBudget("ann", 13.6, 50), costBudget("idle", 7, 2.5)}
	p.Budgets[0].Tenant = "a"
	wantText(t, p, "Upload saved 90% 3.6 kB", "Turns 3 reached a model", "Tokens 4.5k 4k in, 500 out", "Cost 31.50 at your prices", "hits 25%",
		"ann 36.40 of 50 left this month 1.5k 2 90% 30.00 dear 1.5k 2 90% 30.00 key-01234567 3k 1 3% 1.50 cheap 3k",
		"idle 0.00 of 2.5 left this month spent, resets Jul 1 – – – – By model",
		"Cost dear 1.5k 2 90% 30.00 cheap 3k", "May 20: 1.5k", "Jun 18: 1.50")

	wantText(t, outagePage(), "By key budgets as last known")

	p.Rows[2].BytesIn = 9000
	p.Rows[2].DownloadPlain, p.Rows[2].DownloadSent, p.Rows[2].Searches, p.Rows[2].CacheMisses[4] = 4000, 1000, 2, 1
	wantText(t, p, "Upload saved 0% Clients sent no less", "Download saved: 75%, 3.0 kB", "and 2 web searches", "misses: changed history")
}

func TestWhatIsEstimatedOrUnpricedIsMarked(t *testing.T) {
	p := twoKeys()
	wantText(t, p, "Tokens 4.5k+", "Cost 31.50+", "1 call reported no usage; budgets count an estimate of 7M tokens and a cost of 7.00.",
		"cheap 3k+ est. 7M more 1 3% 1.50+ est. 7.00 more", "Tokens by day without estimates", "Jun 18: 1.50+", "May 20: 30.00 ")

	p.Rows[1].Counts = ledger.Counts{Turns: 1, InputTokens: 3000}
	wantText(t, p, "Cost 30.00+ partly unpriced", "1 turn with 3k tokens had no price.", "Cost cheap 3k 1 0% unpriced dear", "Cost by day without unpriced turns")
	p.Rows[1].Model = "dear"
	wantText(t, p, "dear 4.5k 3 22% 30.00+ partly unpriced")
	wantText(t, markedPage(), "eve 4.60 of 5 and 0 of 20k tokens left today includes estimates spent, resets Jul 1 0+ est. 21k more")
}

func TestAnEmptyPageSaysHowToStart(t *testing.T) {
	wantText(t, emptyPage(), "Nothing yet", "No usage for May 20 to Jun 18, 2026", "base URL http://127.0.0.1:8787/v1", "Replace MODEL")
	wantText(t, demoPage(), "This is the demo", "curl http://127.0.0.1:8787/v1/responses", "&#34;demo&#34;")
	past := emptyPage()
	past.Period = ledger.Period{From: "2026-01-01", To: "2026-01-01"}
	wantText(t, past, "No usage for Jan 1, 2026 Choose another period")
	if command := (Start{BaseURL: "http://[::1]:80/v1"}).Command(); !strings.HasPrefix(command, "curl 'http://[::1]:80/v1/responses' ") {
		t.Errorf("a shell would read the URL in %s", command)
	}
}

func TestPeriods(t *testing.T) {
	p := teamPage()
	p.Period = ledger.Period{From: "2026-05-01", To: "2026-05-31"}
	if presets := newView(p).Presets(); presets[4] != (preset{"Last month", "?period=last-month", true}) || presets[5].IsCurrent {
		t.Errorf("the presets are %v", presets)
	}
	if bars := newView(p).Charts[0].Bars; len(bars) != 31 || !strings.HasPrefix(bars[30].Tip, "May 31:") {
		t.Errorf("May has the bars %v", bars)
	}
	p.Period = ledger.Period{From: "0001-01-01", To: "9999-12-31"}
	if bars := newView(p).Charts[0].Bars; len(bars) != 58 {
		t.Errorf("all of time has %d bars", len(bars))
	}
	wantText(t, p, "Usage is kept for 400 days, and this period starts before that", "Jan 1, 0001 to Dec 31, 9999")
}

func TestNamesThatDifferLookDifferent(t *testing.T) {
	for _, n := range []int{40, 400} {
		side := strings.Repeat("x", n)
		for _, middles := range [][2]string{{"a", "b"}, {"\x01", "\x02"}} {
			if a, b := shownName(side+middles[0]+side), shownName(side+middles[1]+side); a == b || len(a) > 128 {
				t.Errorf("%q and %q", a, b)
			}
		}
	}
	if name := strings.Repeat("研", 128); shownName(name) != name {
		t.Errorf("got %s", shownName(name))
	}
}

func TestChartsHoldEveryToken(t *testing.T) {
	for days, bars := range map[int]int{1: 1, 2: 2, 92: 92, 93: 14, 400: 58} {
		p := Page{Now: now, Period: lastDays(now, days), Rows: sampleRows(days, []string{"ann"}, oddNames)}
		v := newView(p)
		var inSpans int64
		for _, s := range v.spans((days + bars - 1) / bars) {
			for _, ofColor := range s.sums[1:] {
				inSpans += ofColor.Tokens()
			}
		}
		if inSpans != v.Total.Tokens() || len(v.Charts[0].Bars) != bars || v.Legend[colors].Name != "4 others" {
			t.Errorf("%d days: %d of %d tokens in %d bars", days, inSpans, v.Total.Tokens(), len(v.Charts[0].Bars))
		}
	}
	tokens := newView(twoKeys()).Charts[0]
	if top, old := tokens.Lines[len(tokens.Lines)-1], tokens.Bars[0].Parts[0]; top.Text != "3k" || top.At != 0 || math.Abs(old.Height-50)+math.Abs(old.Y-50) > 0.01 {
		t.Errorf("1,500 tokens are %+v under the line %+v", old, top)
	}
}

func TestVerdict(t *testing.T) {
	up, down := report.UpstreamHealth{State: report.Up}, report.UpstreamHealth{State: report.Down, Reason: "refuses the key"}
	resting := report.UpstreamHealth{State: report.Up, Resting: []report.Cooldown{{Model: "m", Until: now}}}
	failure := func(fault report.Fault, age time.Duration) []report.Line {
		return []report.Line{{Time: now.Add(-age), Failure: report.Failure{Fault: fault}}}
	}
	type all = []report.UpstreamHealth
	for want, p := range map[string]Page{
		"Ready The store answers No upstream has been called yet":      {Upstreams: all{{State: report.NotCalled}}},
		"Everything is healthy The store answers 1 upstream up, 1 not": {Upstreams: all{up, {State: report.NotCalled}}},
		"The store is away The store does not answer":                  {Upstreams: all{down}, StoreAway: true},
		"No upstream is up":       {Upstreams: all{down}},
		"The upstream is down":    {Upstreams: all{up, down}},
		"2 upstreams are failing": {Upstreams: all{up, down, down}},
		"Shutting down":           {Upstreams: all{up}, Draining: true},
		"A fallback is in use":    {Upstreams: all{resting}},
		"The latest turn failed":  {Upstreams: all{up}, Turns: failure(report.UpstreamsFault, time.Minute)},
		"Everything is healthy The store answers 1 upstream up Turns in the last hour failed only": {Upstreams: all{up}, Turns: failure(report.ClientsFault, 5*time.Minute)},
		"Everything is healthy The store answers 1 upstream up No turn has failed":                 {Upstreams: all{up}, Turns: failure(report.UpstreamsFault, 2*time.Hour)},
	} {
		p.Now = now
		wantText(t, p, "Health "+want)
	}
	wantText(t, Page{Upstreams: all{down, resting}}, "It refuses the key.", "m rests until 14:32:07")
	wantText(t, teamPage(), "Learned adaptations: alternate_roles text_only", "Adaptations: text_only")
}

func TestTroubleIsNotFolded(t *testing.T) {
	p := crowdedPage()
	p.Budgets = []Budget{costBudget("agent-49", 1, 1)}
	p.Turns = sampleTurns(50, oddNames, oddNames)
	p.Turns[49].Fault = report.StoresFault
	v := newView(p)
	if keys := v.Tables()[0]; len(keys.Top) != 9 || keys.Top[8].Name != "agent-49" || len(keys.Folded) != 41 {
		t.Errorf("%d keys are in sight, and %d folded", len(keys.Top), len(keys.Folded))
	}
	if turns := v.Latest(); len(turns.Top) != 9 || !turns.Top[8].Failed() || len(turns.Folded) != 41 {
		t.Errorf("%d turns are in sight, and %d folded", len(turns.Top), len(turns.Folded))
	}
}

func TestFormats(t *testing.T) {
	got := fmt.Sprintln(short(0), short(0.0005), short(999), short(999_500), short(1_234_567), money(0), money(0.004), money(1234.567),
		Percent(0), Percent(0.2), Percent(99.99), Percent(100), took(time.Millisecond), took(1500*time.Millisecond), took(time.Hour),
		Visible("a\u202eb\x00c\nd"))
	if want := "0 0.0005 999 1M 1.23M 0.00 <0.01 1,234.57 0% <1% 99.9% 100% 1 ms 1.5 s 60 min a\ufffdb\ufffdc d\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}
