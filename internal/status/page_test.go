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
	text := strings.Join(strings.Fields(tags.ReplaceAllString(string(html), " ")), " ")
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
	p.Budgets = []Budget{{Tenant: "a", KeyName: "ann", UsedPercent: 99.9, ResetsAt: now}, {Tenant: "i", KeyName: "idle", UsedPercent: 100, ResetsAt: now}}
	wantText(t, p, "Upload saved 90% 3.6 kB", "Turns 3 1 call reported no usage", "Tokens 4.5k 4k in, 500 out", "Cost 31.50", "hits 25%", "1 budget spent",
		"ann &lt;1% left resets Jun 18 1.5k 2 90% 30.00 key-01234567 3k 1 3% 1.50 idle spent resets Jun 18 – – – – By model",
		"Cost dear 1.5k 2 90% 30.00 cheap 3k", "May 20: 1.5k", "Jun 18: 1.50")

	p.Rows[1].Priced, p.Rows[1].Cost = false, 0
	wantText(t, p, "Cost 30.00 and 1 turn with no price", "Cost cheap 3k 1 3% – dear")
	p.Rows[2].BytesIn = 9000
	wantText(t, p, "Upload saved 0% Clients sent no less")
	wantText(t, emptyPage(), "Nothing yet", "No usage in the last 30 days", "no turn since")
}

func TestChartsHoldEveryToken(t *testing.T) {
	for days, bars := range map[int]int{1: 1, 2: 2, 92: 92, 93: 14, 400: 58} {
		p := Page{Now: now, Days: days, Rows: sampleRows(days, []string{"ann"}, oddNames)}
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
		return []report.Line{{Time: now.Add(-age), Fault: fault}}
	}
	type all = []report.UpstreamHealth
	for want, p := range map[string]Page{
		"Ready The store answers No upstream has been called yet":      {Upstreams: all{{State: report.NotCalled}}},
		"Everything is healthy The store answers 1 upstream up, 1 not": {Upstreams: all{up, {State: report.NotCalled}}},
		"The store is away The store does not answer":                  {Upstreams: all{down}, StoreAway: true},
		"No upstream is up":      {Upstreams: all{down}},
		"An upstream is down":    {Upstreams: all{up, down}},
		"2 upstreams are down":   {Upstreams: all{up, down, down}},
		"Shutting down":          {Upstreams: all{up}, Draining: true},
		"A fallback is in use":   {Upstreams: all{resting}},
		"The latest turn failed": {Upstreams: all{up}, Turns: failure(report.UpstreamsFault, time.Minute)},
		"Everything is healthy The store answers 1 upstream up A turn failed 5 minutes ago": {Upstreams: all{up}, Turns: failure(report.ClientsFault, 5*time.Minute)},
		"Everything is healthy The store answers 1 upstream up No turn has failed":          {Upstreams: all{up}, Turns: failure(report.UpstreamsFault, 2*time.Hour)},
	} {
		p.Now, p.Days = now, 1
		wantText(t, p, "Health "+want)
	}
	wantText(t, Page{Days: 1, Upstreams: all{down, resting}}, "It refuses the key.", "m rests until 14:32:07")
	wantText(t, teamPage(), "Learned adaptations: alternate_roles text_only", "Adaptations: text_only")
}

func TestTroubleIsNotFolded(t *testing.T) {
	p := crowdedPage()
	p.Budgets = []Budget{{Tenant: "agent-49", KeyName: "agent-49", UsedPercent: 100}}
	p.Turns = sampleTurns(50, oddNames, oddNames)
	p.Turns[49].Fault = report.StoresFault
	v := newView(p)
	if keys := v.Tables()[0]; len(keys.Top) != 9 || keys.Top[8].Name != "agent-49" || len(keys.Folded) != 41 {
		t.Errorf("%d keys are in sight, and %d folded", len(keys.Top), len(keys.Folded))
	}
	if turns := v.Latest(); len(turns.Top) != 9 || !failed(turns.Top[8]) || len(turns.Folded) != 41 {
		t.Errorf("%d turns are in sight, and %d folded", len(turns.Top), len(turns.Folded))
	}
}

func TestFormats(t *testing.T) {
	got := fmt.Sprintln(short(0), short(0.0005), short(999), short(999_500), short(1_234_567), money(0), money(0.004), money(1234.567),
		Percent(0), Percent(0.2), Percent(99.99), Percent(100), took(time.Millisecond), took(1500*time.Millisecond), took(time.Hour),
		Visible("a\u202eb\x00c\nd"), shorten("研究開発チーム", 4))
	if want := "0 0.0005 999 1M 1.23M 0.00 <0.01 1,234.57 0% <1% 99.9% 100% 1 ms 1.5 s 60 min a\ufffdb\ufffdc d 研究…ム\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}
