package status

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/statefuld/statefuld/internal/report"
)

// lately is how long a failed turn is news.
const lately = time.Hour

// A verdict says whether everything is healthy. Its levels, and those of its notes,
// are classes of style: "good", "warn", "bad" or "idle".
type verdict struct {
	Level, Headline string
	Notes           []note
}

type note struct{ Level, Text string }

// judge puts the worst news in the headline. A spent budget or a client's own
// mistake gets only a note, since a healthy server has those too.
func judge(p Page) verdict {
	v := verdict{Level: "warn", Notes: slices.Concat(storeNotes(p), upstreamNotes(p.Upstreams), turnNotes(p), budgetNotes(p.Budgets))}
	switch down := countIn(report.Down, p.Upstreams); {
	case p.StoreAway:
		v.Level, v.Headline = "bad", "The store is away"
	case down > 0 && down == len(p.Upstreams):
		v.Level, v.Headline = "bad", "No upstream is up"
	case down == 1:
		v.Headline = "An upstream is down"
	case down > 1:
		v.Headline = fmt.Sprint(down, " upstreams are down")
	case p.Draining:
		v.Headline = "Shutting down"
	case len(p.Turns) > 0 && p.isRecentFailure(p.Turns[0]) && p.Turns[0].Fault != report.ClientsFault:
		v.Headline = "The latest turn failed"
	case slices.ContainsFunc(p.Upstreams, func(u report.UpstreamHealth) bool { return len(u.Resting) > 0 }):
		v.Headline = "A fallback is in use"
	case countIn(report.Up, p.Upstreams) == 0:
		v.Level, v.Headline = "good", "Ready"
	default:
		v.Level, v.Headline = "good", "Everything is healthy"
	}
	return v
}

func (p Page) isRecentFailure(turn report.Line) bool {
	return failed(turn) && p.Now.Sub(turn.Time) < lately
}

func storeNotes(p Page) []note {
	if p.StoreAway {
		return []note{{"bad", "The store does not answer, so usage cannot be shown"}}
	}
	return []note{{"good", "The store answers"}}
}

func upstreamNotes(all []report.UpstreamHealth) []note {
	up, down := countIn(report.Up, all), countIn(report.Down, all)
	switch {
	case down > 0:
		return []note{{"bad", fmt.Sprintf("%d of %s down", down, plural(len(all), "upstream"))}}
	case up == 0:
		return []note{{"idle", "No upstream has been called yet"}}
	case up < len(all):
		return []note{{"good", fmt.Sprintf("%s up, %d not yet called", plural(up, "upstream"), len(all)-up)}}
	}
	return []note{{"good", plural(up, "upstream") + " up"}}
}

// turnNotes gives no rate of failure, because failures are kept longer than other turns.
func turnNotes(p Page) []note {
	if i := slices.IndexFunc(p.Turns, p.isRecentFailure); i >= 0 {
		ago := max(time.Second, p.Now.Sub(p.Turns[i].Time))
		return []note{{"warn", "A turn failed " + humanize.RelTime(p.Now.Add(-ago), p.Now, "ago", "")}}
	}
	if len(p.Turns) == 0 {
		return nil
	}
	return []note{{"good", "No turn has failed in the last hour"}}
}

func budgetNotes(budgets []Budget) []note {
	if spent := count(budgets, func(b Budget) bool { return b.Left() == 0 }); spent > 0 {
		return []note{{"warn", plural(spent, "budget") + " spent"}}
	}
	return nil
}

func countIn(state report.UpstreamState, all []report.UpstreamHealth) int {
	return count(all, func(u report.UpstreamHealth) bool { return u.State == state })
}

func count[T any](list []T, is func(T) bool) (n int) {
	for _, element := range list {
		if is(element) {
			n++
		}
	}
	return n
}
