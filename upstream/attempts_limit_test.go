package upstream

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func limitSentTo(up *testkit.Upstream) int {
	body := up.Last().Body
	return max(0, body.Get("max_tokens").Or(body.Get("max_output_tokens")).Or(body.Get("max_completion_tokens")).Count())
}

func ofTokens(count int) string { return testkit.User(strings.Repeat("four", count)) }

func TestAModelsLimitIsSent(t *testing.T) {
	for name, c := range map[string]struct {
		set, fields, item string
		window            int
		least, most       int
	}{
		"by default":              {least: 30000, most: 30000},
		"unless the client's":     {fields: `,"max_output_tokens":50`, least: 50, most: 50},
		"unless the operator's":   {set: `{"max_completion_tokens":70}`, least: 70, most: 70},
		"whole if it has room":    {window: 40000, least: 30000, most: 30000},
		"as far as it has room":   {window: 40000, item: ofTokens(20000), least: 15000, most: 20000},
		"not with little room":    {window: 40000, item: ofTokens(35000)},
		"whole beside an image":   {window: 40000, item: shots(strings.Repeat("A", 200000)), least: 30000, most: 30000},
		"lowered if it is window": {window: 30000, least: 29000, most: 29999},
	} {
		for _, api := range []string{"chat", "responses"} {
			p := newThreeProviders(t)
			p.Providers[0].Options.API = api
			p.Models[0].MaxOutputTokens, p.Models[0].ContextWindow, p.Models[0].SetFields = 30000, c.window, []byte(c.set)
			items := []string{testkit.User("hi")}
			if c.item != "" {
				items = append(items, c.item)
			}
			follow(newRouter(t, p.Routes), request(`{"model":"a"`+c.fields+`}`, items...)).want(t, 1, "")
			if sent := limitSentTo(p.a); sent < c.least || sent > c.most {
				t.Errorf("%s, on %s: sent %d", name, api, sent)
			}
		}
	}
}

func TestAFallbackGetsItsOwnLimit(t *testing.T) {
	p := newFallbacks(t)
	p.Models[0].MaxOutputTokens, p.Models[1].MaxOutputTokens = 30000, 8000
	p.a.Always(testkit.Refuse(http.StatusServiceUnavailable, "down"))
	p.b.Always(testkit.Refuse(http.StatusServiceUnavailable, "down"))
	follow(newRouter(t, p.Routes), asking("a")).want(t, 3, "")
	if got := fmt.Sprint(limitSentTo(p.a), limitSentTo(p.b), limitSentTo(p.c)); got != "30000 8000 0" {
		t.Errorf("sent %s", got)
	}
}

func TestAModelsLimitIsNeverWhyARequestIsRefused(t *testing.T) {
	for words, status := range map[string]int{
		"This model's maximum context length is 32768 tokens. However, you requested 62000 tokens (32000 in the messages, 30000 in the completion).": 400,
		"The request exceeds the context window.":  400,
		"Unsupported parameter: max_output_tokens": 400,
		"Bad request": 400,
		"This request requires more credits, or fewer max_tokens.": 402,
		"Request too large": 413,
	} {
		for _, noAutoAdapt := range []bool{false, true} {
			p := newThreeProviders(t)
			p.Providers[0].Options.API, p.Providers[0].Options.NoAutoAdapt, p.Models[0].MaxOutputTokens = "chat", noAutoAdapt, 30000
			p.a.Always(func(w http.ResponseWriter, r testkit.Request) {
				if r.Body.Get("max_tokens").Or(r.Body.Get("max_completion_tokens")) != nil {
					testkit.Refuse(status, words)(w, r)
				} else {
					testkit.Say("fine")(w, r)
				}
			})
			if o := follow(newRouter(t, p.Routes), asking("a")); o.err != nil || o.adapted != "" {
				t.Errorf("%s: %+v", words, o)
			}
		}
	}
}

func TestARefusalThatIsNotForTheLimitStands(t *testing.T) {
	p := newThreeProviders(t)
	p.Models[0].MaxOutputTokens = 30000
	c := newRouter(t, p.Routes)
	p.a.Always(testkit.Refuse(http.StatusBadRequest, "The request exceeds the context window."))
	follow(c, asking("a")).wantError(t, 2, "context window")
	follow(c, request(`{"model":"a","max_output_tokens":50}`, testkit.User("hi"))).wantError(t, 1, "context window")
	p.a.Always(testkit.Refuse(http.StatusTooManyRequests, "Slow down."))
	follow(c, asking("a")).wantError(t, 1, "Slow down")
}
