package upstream

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func chatAt(url string, header http.Header) Provider {
	return Provider{Name: url, URL: url, Options: Options{API: "chat", Header: header}}
}

func TestAnOriginIsThePlaceAndTheAPI(t *testing.T) {
	// Clients keep marks in their files, so the values themselves are fixed.
	want := marks{origin: "3a8b19b7c4c31cbe", host: "c37bce4df8b985ce"}
	for _, same := range []Provider{
		chatAt("https://llm.example/v1", nil),
		chatAt(" https://LLM.example:443//v1/ ", nil),
		chatAt("https://llm.example/v1/chat/completions/", nil),
		chatAt("https://user:secret@llm.example/v1?api-key=secret&password=secret&api-version=2#top", nil),
		chatAt("https://llm.example/v1", http.Header{"X-Title": {"mine"}, "X-Provider-Key": {"secret"}}),
	} {
		if got := marksOf(same); got != want {
			t.Errorf("%s has the marks %+v, want %+v", same.URL, got, want)
		}
	}
	seen := map[string]bool{want.origin: true, want.host: true}
	for _, other := range []Provider{
		{URL: "https://llm.example/v1"},
		chatAt("http://llm.example/v1", nil),
		chatAt("https://other.example/v1", nil),
		chatAt("https://llm.example", nil),
		chatAt("https://llm.example/openai/v1", nil),
		chatAt("https://llm.example/v1?to=a", nil),
		chatAt("https://llm.example/v1?to=b", nil),
		chatAt("https://llm.example/v1", http.Header{"X-Portkey-Provider": {"a"}}),
	} {
		origin := marksOf(other).origin
		if seen[origin] {
			t.Errorf("%s has another provider's origin", other.URL)
		}
		seen[origin] = true
	}
	if marksOf(chatAt("https://llm.example?a=1&b=2", nil)) != marksOf(chatAt("https://llm.example/?b=2&a=1", nil)) {
		t.Error("the order of a query has changed the origin")
	}
}

func TestReasoningGoesOnlyToThePathThatMadeIt(t *testing.T) {
	up := testkit.NewUpstream(t)
	a, alsoA, b := chatAt(up.URL+"/a", nil), chatAt(up.URL+"/a/", nil), chatAt(up.URL+"/b", nil)
	c := newRouter(t, Routes{Providers: []Provider{a}})
	for _, step := range []struct {
		name      string
		providers []Provider // The first is asked.
		mark      string
		isSent    bool
	}{
		{"its own mark", []Provider{a, b}, marksOf(a).origin, true},
		{"another path's mark", []Provider{b, a}, marksOf(a).origin, false},
		{"the mark of a path that is gone", []Provider{b}, marksOf(a).origin, false},
		{"the host's mark", []Provider{a}, marksOf(a).host, true},
		{"the host's mark, once it is shared", []Provider{a, b}, marksOf(a).host, false},
		{"the host's mark, at the other path", []Provider{b, a}, marksOf(a).host, false},
		{"the host's mark, with two names for one path", []Provider{a, alsoA}, marksOf(a).host, true},
	} {
		testkit.Must(t, c.Reload(Routes{Providers: step.providers, Models: []Model{{Name: "m", Provider: step.providers[0].Name}}}))
		sealed := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"field":"reasoning_content","origin":%q}`, step.mark))
		thought := `{"type":"reasoning","summary":[],"content":[{"type":"reasoning_text","text":"THOUGHT"}],"encrypted_content":"statefuld.v1.` + sealed + `"}`
		r, dropped := request(`{"model":"m"}`, testkit.User("one"), thought, testkit.Assistant("fine"), testkit.User("two")), []string{}
		r.OnAccept = func(call Call) { dropped = call.Dropped }
		testkit.Must(t, callOnce(t, c, r))
		isSent, isReported := strings.Contains(string(up.Last().Body), "THOUGHT"), slices.Contains(dropped, "input.reasoning")
		if isSent != step.isSent || isReported == isSent {
			t.Errorf("%s: got %s, without %q", step.name, up.Last().Body, dropped)
		}
	}
}

func TestOnlyRoutesThatPassThroughLeaveItemsAsTheyAre(t *testing.T) {
	up := testkit.NewUpstream(t)
	only := Provider{Name: "a", URL: up.URL, Default: true}
	chat := only
	chat.Options.API = "chat"
	c := newClient(t, up.URL, Options{})
	for _, step := range []struct {
		name     string
		routes   Routes
		verbatim bool
	}{
		{"one URL", RoutesTo(up.URL, Options{}), true},
		{"one default provider", Routes{Providers: []Provider{only}}, true},
		{"a model", Routes{Providers: []Provider{only}, Models: []Model{{Name: "m", Provider: "a"}}}, false},
		{"a second provider", Routes{Providers: []Provider{only, chatAt(up.URL, nil)}}, false},
		{"the one provider again", Routes{Providers: []Provider{only}}, true},
		{"an API with no items", Routes{Providers: []Provider{chat}}, false},
	} {
		testkit.Must(t, c.Reload(step.routes))
		r := request(`{}`, testkit.Assistant("fine"), testkit.User("two"))
		r.Context[0].UpstreamID = "msg_own"
		follow(c, r).want(t, 1, "")
		sent, mark := up.Last().Body, c.table.Load().catchAll.marks.forAnswers()
		if strings.Contains(string(sent), "msg_own") != step.verbatim || (mark == "") != step.verbatim || sent.Get("model") != nil {
			t.Errorf("%s: the mark is %q, and the provider got %s", step.name, mark, sent)
		}
	}
}
