package web

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	maxSearchText = 8 << 10
	maxQuery      = 2000
	maxTitle      = 200
)

type query struct {
	text    string
	count   int
	days    int // if not 0, how old a result may be
	domains domains
}

// period returns the shortest period that services know and that covers the query's days, or "".
func (q query) period() string {
	switch {
	case q.days <= 0 || q.days > 366:
		return ""
	case q.days == 1:
		return "day"
	case q.days <= 7:
		return "week"
	case q.days <= 31:
		return "month"
	}
	return "year"
}

// withSites returns the text for a service that has no parameter for domains.
// Services refuse long queries, so with many domains we only filter the results.
func (q query) withSites() string {
	if n := len(q.domains.allowed); n == 0 || n > 10 {
		return q.text
	}
	return q.text + " site:" + strings.Join(q.domains.allowed, " OR site:")
}

type result struct {
	url, title, snippet, date string
	ref                       string // its name in a standalone search
}

// search returns results that the query's domains allow, and that fit in some room.
func (e *Engine) search(ctx context.Context, q query, room int) ([]result, error) {
	if q.text = strings.TrimSpace(q.text); q.text == "" || len(q.text) > maxQuery {
		return nil, fmt.Errorf("the query must be a text of 1 to %d bytes", maxQuery)
	}
	found, err := e.searcher.search(ctx, q)
	if err != nil {
		if err = e.explain(err); !errors.Is(ctx.Err(), context.Canceled) {
			e.log.Warn("a web search failed", "cause", err)
		}
		return nil, err
	}
	var results []result
	room -= frameSize
	for _, r := range found {
		r.url, r.title, r.date = strings.TrimSpace(r.url), oneLine(r.title, maxTitle), oneLine(r.date, 40)
		u, err := parseURL(r.url)
		size := len(r.url) + len(r.title) + len(r.date) + 64 // with the labels and a name
		if err != nil || q.domains.check(u) != nil || size > room || len(results) == q.count ||
			slices.ContainsFunc(results, func(other result) bool { return other.url == r.url }) {
			continue
		}
		results, room = append(results, r), room-size
	}
	for i := range results { // what a short snippet leaves goes to those after it
		results[i].snippet = oneLine(results[i].snippet, room/(len(results)-i))
		room -= len(results[i].snippet)
	}
	return results, nil
}

func showResults(results []result) string {
	if len(results) == 0 {
		return "The search found nothing. Try other words."
	}
	var text strings.Builder
	for i, r := range results {
		fmt.Fprintf(&text, "%d. %s\n%s%s%s%s\n\n", i+1, r.title, labelled("URL", r.url), labelled("ref_id", r.ref), labelled("Date", r.date), r.snippet)
	}
	return untrusted(text.String())
}
