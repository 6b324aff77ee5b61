package status

import "fmt"

// health is the verdict at the top of the page.
type health struct {
	Level    string // the class of style: "good", "warn" or "bad"
	Headline string
	Notes    []note
}

type note struct{ Level, Text string }

// healthOf judges the server by the store and the upstreams alone. A failed turn
// or a spent budget is noted, but can be a client's own doing on a healthy server.
func healthOf(p Page) health {
	up := count(p.Upstreams, func(u Upstream) bool { return u.Up })
	down := count(p.Upstreams, func(u Upstream) bool { return u.Down })
	h := health{Level: "good", Headline: "Everything is healthy", Notes: notesOf(p, up, down)}
	switch {
	case p.StoreAway:
		h.Level, h.Headline = "bad", "The store is away"
	case down > 0 && down == len(p.Upstreams):
		h.Level, h.Headline = "bad", "No upstream is up"
	case down == 1:
		h.Level, h.Headline = "warn", "An upstream is down"
	case down > 1:
		h.Level, h.Headline = "warn", fmt.Sprint(down, " upstreams are down")
	case p.Draining:
		h.Level, h.Headline = "warn", "Shutting down"
	case up == 0:
		h.Headline = "Ready"
	}
	return h
}

func notesOf(p Page, up, down int) []note {
	notes := []note{{"good", "The store answers"}}
	if p.StoreAway {
		notes[0] = note{"bad", "The store does not answer, so usage cannot be shown"}
	}
	switch all := len(p.Upstreams); {
	case down > 0:
		notes = append(notes, note{"bad", fmt.Sprintf("%d of %s down", down, plural(all, "upstream"))})
	case up == 0:
		notes = append(notes, note{"idle", "No upstream has been called yet"})
	case up < all:
		notes = append(notes, note{"good", fmt.Sprintf("%s up, %d not called yet", plural(up, "upstream"), all-up)})
	default:
		notes = append(notes, note{"good", plural(up, "upstream") + " up"})
	}
	if failed := count(p.Turns, func(t Turn) bool { return t.Failed }); failed > 0 {
		notes = append(notes, note{"warn", fmt.Sprintf("%d of the latest %s failed", failed, plural(len(p.Turns), "turn"))})
	} else if len(p.Turns) > 0 {
		notes = append(notes, note{"good", "No failure in the latest " + plural(len(p.Turns), "turn")})
	}
	if spent := count(p.Budgets, func(b Budget) bool { return b.Left() == 0 }); spent > 0 {
		notes = append(notes, note{"warn", plural(spent, "budget") + " spent"})
	}
	return notes
}

func count[T any](list []T, is func(T) bool) (n int) {
	for _, element := range list {
		if is(element) {
			n++
		}
	}
	return n
}
