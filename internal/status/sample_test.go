package status

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/wire"
)

// All the figures in this file are made up.

var now = time.Date(2026, time.June, 18, 14, 32, 7, 0, time.UTC)

func daysAgo(n int) ledger.Day { return ledger.DayOf(now.AddDate(0, 0, -n)) }

// sampleRows has less use at weekends, and less for each later key and model.
func sampleRows(days int, keys, models []string) (rows []ledger.Row) {
	random := rand.New(rand.NewPCG(1, 2))
	for age := range days {
		busy := 1.4 - 0.7*float64(age)/float64(days)
		if day := now.AddDate(0, 0, -age).Weekday(); day == time.Saturday || day == time.Sunday {
			busy /= 5
		}
		for k, key := range keys {
			for m, model := range models {
				turns := 1 + int64(busy*random.Float64()*900/float64((k+2)*(m+1)))
				c := ledger.Counts{Turns: turns, InputTokens: turns * 41_000, OutputTokens: turns * 700, BytesIn: turns * 5_600, BytesOut: turns * 164_000, Priced: true}
				c.DownloadPlain, c.DownloadSent, c.Searches, c.CacheMisses[1] = turns*90_000, turns*8_000, turns/40, turns/30
				c.CachedTokens = c.InputTokens * int64(92-3*(k%9)-6*(m%9)) / 100
				c.Cost = float64(c.InputTokens-c.CachedTokens*9/10+5*c.OutputTokens) / 1e6 * []float64{0.4, 3, 1}[m%3]
				rows = append(rows, ledger.Row{Day: daysAgo(age), Tenant: key, KeyName: key, Model: model, Counts: c})
			}
		}
	}
	return rows
}

func sampleTurns(n int, keys, models []string) (turns []report.Line) {
	for i := range n {
		turns = append(turns, report.Line{
			Time: now.Add(-time.Duration(4+i*13) * time.Second), KeyName: keys[i%len(keys)], Model: models[i%len(models)], Upstream: "hosted",
			RequestID: fmt.Sprintf("req_m4xw7qkd2hzt5bnc6vry3fa%03d", i), Outcome: "completed", Usage: &wire.Usage{InputTokens: 38_211 + i*7919%30_000}, Took: time.Duration(1800+i*3571%9000) * time.Millisecond,
		})
	}
	return turns
}

func costBudget(key string, spent, limit float64) Budget {
	return Budget{key, key, team.Allowance{
		UsedPercent: min(100, 100*spent/limit), Per: "month", ResetsAt: now.AddDate(0, 0, 13),
		Limit: team.Budget{Cost: limit}, Spent: ledger.Spent{Cost: spent},
	}}
}

// markedPage has a mistake in its period, usage with no price, and a budget that estimates have spent.
func markedPage() Page {
	p := teamPage()
	p.Mistake = "'days' must be a whole number from 1 to 400."
	p.Rows = append(p.Rows,
		ledger.Row{Day: daysAgo(3), Tenant: "ann", KeyName: "ann", Model: "reviewer", Counts: ledger.Counts{Turns: 12, InputTokens: 480_000}},
		ledger.Row{Day: daysAgo(2), Tenant: "ann", KeyName: "ann", Model: "accounts/platform-team/models/coder-large-2026-05-eu/deployments/blue", Counts: ledger.Counts{Turns: 1, InputTokens: 900}},
		ledger.Row{Day: daysAgo(1), Tenant: "eve", KeyName: "eve", Model: "local", Counts: ledger.Counts{Turns: 3, Unmetered: 3, Priced: true, EstimatedTokens: 21_000, EstimatedCost: 0.4}})
	spent := costBudget("eve", 0.4, 5)
	spent.UsedPercent, spent.Per, spent.Limit.Tokens, spent.Spent.Tokens, spent.HasEstimates = 100, "day", 20_000, 21_000, true
	p.Budgets = append(p.Budgets, spent)
	return p
}

func demoPage() Page {
	p := emptyPage()
	p.Start.DemoModel = "demo"
	return p
}

func emptyPage() Page {
	return Page{Now: now, Period: DefaultPeriod(now), Start: Start{BaseURL: "http://127.0.0.1:8787/v1"}, Upstreams: []report.UpstreamHealth{{Name: report.OnlyUpstream, State: report.NotCalled}}}
}

func teamPage() Page {
	keys, models := []string{"ann", "build-agent", "chen", "dara"}, []string{"coder-fast", "coder-large", "reviewer"}
	p := Page{Now: now, Period: DefaultPeriod(now), Start: Start{BaseURL: "http://127.0.0.1:8787/v1"}, Rows: sampleRows(30, keys, models), Turns: sampleTurns(8, keys, models)}
	p.SignIn = SignIn{Name: "ann", URL: "status"}
	for i, used := range []float64{113.6, 171.25, 58.02, 49.9} {
		p.Budgets = append(p.Budgets, costBudget(keys[i], used, 200))
	}
	p.Upstreams = []report.UpstreamHealth{
		{Name: "hosted", State: report.Up, Since: now.Add(-90 * time.Hour)},
		{Name: "gpu-box", State: report.Up, Since: now.Add(-7 * time.Hour), Learned: []string{"alternate_roles", "text_only"}},
	}
	p.Turns[7].Outcome, p.Turns[7].Fault, p.Turns[7].Usage = "failed", report.UpstreamsFault, nil
	p.Turns[7].Trouble, p.Turns[7].Status, p.Turns[7].Time = "rate_limited", 429, now.Add(-3*time.Hour)
	p.Turns[3].Adapted = []string{"text_only"}
	return p
}

var oddNames = []string{
	`<script>document.title="ran"</script>`, `"><img src=/loaded>`, strings.Repeat("W", 300), "فريق البحث والتطوير (2)",
	"研究開発チームの夜間バッチ処理エージェント", "\u2069\u202egnp.exe", "</title></svg><style>*{display:none}</style>", "z" + strings.Repeat("\u0301\u0316", 30), "a\x00\xff\nb",
}

// crowdedPage has 50 keys and 400 days, odd names, and much that is wrong.
func crowdedPage() Page {
	keys := oddNames
	for len(keys) < 50 {
		keys = append(keys[:len(keys):len(keys)], fmt.Sprint("agent-", len(keys)))
	}
	p := Page{Now: now, Period: lastDays(now, ledger.KeptDays), Rows: sampleRows(ledger.KeptDays, keys, oddNames), Turns: sampleTurns(50, keys, oddNames)}
	p.SignIn = SignIn{Name: strings.Repeat("W", 100), URL: "status"}
	for i, name := range oddNames {
		p.Budgets = append(p.Budgets, costBudget(name, float64(120-15*i), 100))
		u := report.UpstreamHealth{Name: name, State: report.Up, Since: now, Fixed: []string{"short_call_ids", "no_blank_text", "token_limit_name"}[:i%4]}
		if i%3 == 1 {
			u.State, u.Reason, u.Resting = report.Down, "cannot be reached", []report.Cooldown{{Model: name, Until: now}}
		}
		p.Upstreams = append(p.Upstreams, u)
		turn := &p.Turns[2*i]
		turn.Outcome, turn.Fault, turn.Message = "refused", report.UpstreamsFault, "403 denied: "+name
	}
	return p
}

func outagePage() Page {
	p := teamPage()
	p.Reader, p.StoreAway, p.Rows, p.Turns = "ann", true, nil, p.Turns[:3]
	p.Budgets = p.Budgets[:1]
	return p
}

func firstTurnPage() Page {
	p := emptyPage()
	p.Period, p.Upstreams[0].State, p.Upstreams[0].Since = lastDays(now, 1), report.Up, now
	p.Rows = []ledger.Row{{Day: daysAgo(0), Tenant: "0123456789abcdef", Model: "demo", Counts: ledger.Counts{Turns: 1, InputTokens: 11, OutputTokens: 7, BytesIn: 90, BytesOut: 80}}}
	p.Turns = sampleTurns(1, []string{"key-01234567"}, []string{"demo"})
	return p
}
