package upstream

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

func lists(body string) testkit.Reply {
	return func(w http.ResponseWriter, _ testkit.Request) { fmt.Fprint(w, body) }
}

// listed returns a line for each model: its id, owner, window, output limit (or -1) and modalities.
func listed(t *testing.T, c *Client, header http.Header) (lines []string) {
	t.Helper()
	list, err := c.Models(t.Context(), header)
	testkit.Must(t, err)
	for m := range rawjson.Value(list).Get("data").Elements() {
		if m.Get("object").Str() != "model" || m.Get("created") == nil {
			t.Errorf("OpenAI's fields are missing from %s", m)
		}
		lines = append(lines, fmt.Sprintf("%s %s %d %d %s", m.Get("id").Str(), m.Get("owned_by").Str(),
			m.Get("context_window").Count(), m.Get("max_output_tokens").Count(), m.Get("input_modalities")))
	}
	return lines
}

func TestModelsAreListedWithWhatTheirProvidersKnow(t *testing.T) {
	p := newThreeProviders(t)
	p.Models[0].UpstreamModel, p.Models[0].MaxOutputTokens, p.Models[0].Aliases = "v/a", 500, []string{"gpt-5"}
	p.Models[1].ContextWindow, p.Providers[2].Default = 2000, true
	p.a.Always(lists(`{"data":[{"id":"v/a","context_length":1000,"top_provider":{"max_completion_tokens":9},"architecture":{"input_modalities":["text"]}},{"id":"unlisted"}]}`))
	p.b.Always(testkit.Refuse(http.StatusBadGateway, "down"))
	p.c.Always(lists(`[{"id":"c","context_window":0,"max_model_len":3000},{"id":"gpt-5"},{"id":"v/d","max_input_tokens":4000,"max_tokens":40},{"name":"no id"}]`))
	c := newRouter(t, p.Routes)
	want := []string{`a a 1000 500 ["text"]`, "b b 2000 -1 ", "c c 3000 -1 ", "v/d c 4000 40 "}
	for range 2 {
		if got := listed(t, c, nil); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for name, wantID := range map[string]string{"a": "a", "gpt-5": "a", "v/d": "v/d", "unlisted": ""} {
		entry, err := c.Model(t.Context(), nil, name)
		if rawjson.Value(entry).Get("id").Str() != wantID || isError(err, http.StatusNotFound, "model_not_found") != (wantID == "") {
			t.Errorf("%s: got %s and %v", name, entry, err)
		}
	}
	if calls := p.a.Last().N + p.b.Last().N + p.c.Last().N; calls != 3 {
		t.Errorf("the providers were asked %d times", calls)
	}
}

func TestEachClientsKeyHasItsOwnList(t *testing.T) {
	up := testkit.NewUpstream(t)
	up.Always(func(w http.ResponseWriter, r testkit.Request) {
		if r.Header.Get("Authorization") == "Bearer wrong" {
			testkit.Refuse(http.StatusUnauthorized, "Bad key.")(w, r)
			return
		}
		fmt.Fprintf(w, `{"data":[{"id":"m","max_model_len":%d}]}`, len(r.Header.Get("Authorization")))
	})
	c := newRouter(t, Routes{Providers: []Provider{{Name: "p", URL: up.URL, PassClientKey: true, Default: true}}})
	if _, err := c.Models(t.Context(), http.Header{"Authorization": {"Bearer wrong"}}); err == nil {
		t.Error("a wrong key got a list")
	}
	for key, want := range map[string]string{"a": "m p 8 -1 ", "bb": "m p 9 -1 "} {
		if got := listed(t, c, http.Header{"Authorization": {"Bearer " + key}}); !slices.Equal(got, []string{want}) {
			t.Errorf("%s got %q", key, got)
		}
	}
}

func TestOneUpstreamsListIsPassedOnWholeAndFresh(t *testing.T) {
	up := testkit.NewUpstream(t)
	up.Then(testkit.Refuse(http.StatusNotFound, "no such route"), lists("<html>"), lists(`{"data":[{"id":"m","own":1}],"models":["catalog"]}`))
	c := newClient(t, up.URL, Options{})
	for range 2 {
		if got := listed(t, c, nil); got != nil {
			t.Errorf("got %q from an upstream with no list", got)
		}
	}
	list, err := c.Models(t.Context(), nil)
	testkit.Must(t, err)
	if v := rawjson.Value(list); string(v.Get("models")) != `["catalog"]` || slices.Collect(v.Get("data").Elements())[0].Get("own") == nil {
		t.Errorf("got %s", list)
	}
}
