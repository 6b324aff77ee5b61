package status

import (
	"cmp"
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
	v := verdict{Level: "warn", Notes: slices.Concat(storeNotes(p), upstreamNotes(p), turnNotes(p), budgetNotes(p.Budgets))}
	troubled := slices.DeleteFunc(slices.Clone(p.Upstreams), func(u report.UpstreamHealth) bool { return !isTroubled(u) })
	switch down := countIn(report.Down, p.Upstreams); {
	case p.StoreAway:
		v.Level, v.Headline = "bad", "The store is away"
	case down > 0 && down == len(p.Upstreams):
		v.Level, v.Headline = "bad", "No upstream is up"
	case len(troubled) == 1:
		v.Headline = fmt.Sprint(called(troubled[0]), " is ", troubled[0].State)
	case len(troubled) > 1:
		v.Headline = fmt.Sprint(len(troubled), " upstreams are failing")
	case p.Draining:
		v.Headline = "Shutting down"
	case len(p.Turns) > 0 && p.isNews(p.Turns[0]):
		v.Headline = "The latest turn failed"
	case slices.ContainsFunc(p.Upstreams, p.isInDoubt):
		v.Headline = "An upstream failed lately"
	case slices.ContainsFunc(p.Upstreams, func(u report.UpstreamHealth) bool { return len(u.Resting) > 0 }):
		v.Headline = "A fallback is in use"
	case slices.ContainsFunc(p.Upstreams, func(u report.UpstreamHealth) bool { return len(u.RestingKeys) > 0 }):
		v.Headline = "An upstream's key is resting"
	case countIn(report.Up, p.Upstreams) == 0:
		v.Level, v.Headline = "good", "Ready"
	default:
		v.Level, v.Headline = "good", "Everything is healthy"
	}
	return v
}

func isTroubled(u report.UpstreamHealth) bool {
	return u.State == report.Down || u.State == report.Failing
}

// called is how a sentence begins that is about an upstream.
func called(u report.UpstreamHealth) string {
	if u.Name == "" || u.Name == report.OnlyUpstream {
		return "The upstream"
	}
	return "Upstream " + Visible(u.Name)
}

// isNews reports whether a turn has lately failed in a way that its client cannot mend.
func (p Page) isNews(turn report.Line) bool {
	return turn.IsAlarming() && p.Now.Sub(turn.Time) < lately
}

// isInDoubt reports whether all that is known of an upstream is a failure before a restart, or on another replica.
func (p Page) isInDoubt(u report.UpstreamHealth) bool {
	return u.State == report.NotCalled && slices.ContainsFunc(p.Turns, func(turn report.Line) bool {
		return p.isNews(turn) && turn.Fault == report.UpstreamsFault && cmp.Or(turn.Upstream, report.OnlyUpstream) == cmp.Or(u.Name, report.OnlyUpstream)
	})
}

func storeNotes(p Page) []note {
	if p.StoreAway {
		return []note{{"bad", "The store does not answer, so usage cannot be shown"}}
	}
	return []note{{"good", "The store answers"}}
}

func upstreamNotes(p Page) (notes []note) {
	for _, u := range p.Upstreams {
		switch {
		case isTroubled(u):
			notes = append(notes, note{"bad", called(u) + " " + u.Reason})
		case p.isInDoubt(u):
			notes = append(notes, note{"warn", called(u) + " failed lately, and this replica has not called it yet"})
		}
	}
	switch up, idle := countIn(report.Up, p.Upstreams), countIn(report.NotCalled, p.Upstreams); {
	case up > 0 && idle > 0:
		notes = append(notes, note{"good", fmt.Sprintf("%s up, %d not yet called", Plural(up, "upstream"), idle)})
	case up > 0:
		notes = append(notes, note{"good", Plural(up, "upstream") + " up"})
	case notes == nil:
		notes = append(notes, note{"idle", "No upstream has been called yet"})
	}
	return notes
}

// turnNotes gives no rate of failure, because failures are kept longer than other turns.
func turnNotes(p Page) []note {
	if i := slices.IndexFunc(p.Turns, p.isNews); i >= 0 {
		ago := max(time.Second, p.Now.Sub(p.Turns[i].Time))
		return []note{{"warn", "A turn failed " + humanize.RelTime(p.Now.Add(-ago), p.Now, "ago", "")}}
	}
	if slices.ContainsFunc(p.Turns, func(turn report.Line) bool { return turn.Failed() && p.Now.Sub(turn.Time) < lately }) {
		return []note{{"idle", "Turns in the last hour failed only on the client's side"}}
	}
	if len(p.Turns) == 0 {
		return nil
	}
	return []note{{"good", "No turn has failed in the last hour"}}
}

func budgetNotes(budgets []Budget) []note {
	if spent := count(budgets, func(b Budget) bool { return b.Left() == 0 }); spent > 0 {
		return []note{{"warn", Plural(spent, "budget") + " spent"}}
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
