package web

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestSearchItems(t *testing.T) {
	e, docs := newWeb(t, text("text/plain", "PAGE"))
	for kind, want := range map[string]bool{"web_search": true, "web_search_2025_08_26": true, "web_search_preview": true, "web_search_preview_2025_03_11": true, "mcp": false} {
		if e.Runs(kind) != want {
			t.Error(kind)
		}
	}
	s := begin(t, e, `{"user_location":{"city":"Oslo"}}`, tools.HostRequest{})
	wantText(t, string(s.Call(searchFunction, `{"query":"q"}`).Item), `"in_progress"`, `"query":"q"`)
	wantText(t, s.Functions()[0].Description, "Oslo")
	wantText(t, fmt.Sprint(s.Choose(rawjson.Value(`{"type":"web_search"}`), true), s.Choose(rawjson.Value(`{"type":"web_search"}`), false), s.Choose(rawjson.Value(`{"type":"mcp"}`), true)),
		"[web_search] [web_search open_page] []")
	result := call(t, s, searchFunction, `{"query":"q"}`)
	wantText(t, string(result.Item), `"completed"`, `"queries":["q"]`, "!sources", "!results")
	if wantText(t, result.Output, "SNIPPET", "untrusted"); result.Searches != 1 || len(result.Sources) != 2 || len(result.Events) != 1 {
		t.Errorf("%+v", result)
	}
	for _, arguments := range []string{``, `{"query":`, `{"query":7,"url":7}`, `[]`} {
		if result := call(t, s, searchFunction, "%s", arguments); !failed(result) || result.Searches > 0 || !failed(call(t, s, openFunction, "%s", arguments)) {
			t.Errorf("%s: %+v", arguments, result)
		}
	}
	wantText(t, call(t, s, searchFunction, `{"q":"go"}`).Output+call(t, s, openFunction, `{"ref_id":"a"}`).Output, `{"query":`, `{"url":`)
	s = begin(t, e, `{}`, tools.HostRequest{Fields: rawjson.Value(`{"include":["web_search_call.action.sources","web_search_call.results"]}`).Object()})
	item := call(t, s, searchFunction, `{"query":"q"}`).Item
	if item.Get("action", "sources").First().Get("url").Str() != docs.URL+"/guide" || item.Get("results").First().Get("snippet").Str() != "SNIPPET" {
		t.Errorf("%s", item)
	}
}

func TestDomainFilters(t *testing.T) {
	e, docs := newWeb(t, text("text/plain", "PAGE"))
	for filters, isDocsAllowed := range map[string]bool{
		`{"allowed_domains":[" https://OTHER.test/ "]}`: false, `{"blocked_domains":["127.0.0.1"]}`: false,
		`{"blocked_domains":["*.other.test."]}`: true, `{"allowed_domains":["127.0.0.1","ther.test"]}`: true,
	} {
		s := begin(t, e, `{"filters":`+filters+`}`, tools.HostRequest{})
		found := call(t, s, searchFunction, `{"query":"q"}`)
		if len(found.Sources) != 1 || strings.Contains(found.Output, "SNIPPET") != isDocsAllowed || failed(call(t, s, openFunction, `{"url":%q}`, docs.URL)) == isDocsAllowed {
			t.Errorf("%s: %s", filters, found.Output)
		}
	}
	s := begin(t, e, `{"filters":{"blocked_domains":["localhost"]}}`, tools.HostRequest{})
	for to, want := range map[string]string{
		strings.Replace(docs.URL, "127.0.0.1", "localhost", 1): "domain filters", strings.Replace(docs.URL, "//", "//a:b@", 1): "password", "file:///none": "only http",
	} {
		wantText(t, call(t, s, openFunction, `{"url":%q}`, to).Output, want)
		wantText(t, call(t, s, openFunction, `{"url":%q}`, docs.URL+"?to="+to).Output, want)
	}
	for _, list := range []string{`"go.dev"`, `["a b"]`, `[1]`} {
		_, err := e.Begin(tools.HostRequest{Tools: []rawjson.Value{rawjson.Value(`{"filters":{"allowed_domains":` + list + `}}`)}})
		wantText(t, fmt.Sprint(err), "filters.allowed_domains")
	}
}

func TestWithNoLiveAccessOnlyKnownURLsOpen(t *testing.T) {
	e, docs := newWeb(t, text("text/html", `<a href="/page">link</a>`))
	request := tools.HostRequest{Sources: func() []tools.Source { return []tools.Source{{URL: docs.URL + "/earlier"}} }}
	for _, item := range []string{
		`{"role":"user","content":"See (SITE/one), [x](SITE/two_(2)) and HOST/bare. 请看SITE/three这个"}`,
		`{"type":"message","role":"user","content":[{"type":"input_text","text":"<SITE/four?a=1>"}]}`,
		`{"role":"user","content":"Another language model started to solve this. SITE/summary"}`,
		`{"role":"assistant","content":"SITE/model"}`, `{"type":"function_call_output","call_id":"c","output":"SITE/tool"}`,
	} {
		request.Context = append(request.Context, wire.Item{JSON: rawjson.Value(strings.NewReplacer("SITE", docs.URL, "HOST", docs.Listener.Addr().String()).Replace(item))})
	}
	for _, tool := range []string{`{"external_web_access":false}`, `{"external_web_access":true,"indexed_web_access":true}`} {
		s := begin(t, e, tool, request)
		wantText(t, call(t, s, openFunction, `{"url":%q}`, docs.URL+"/guide").Output, "search for the page first")
		call(t, s, searchFunction, `{"query":"q"}`)
		for _, path := range []string{"/guide", "/%67uide/#SECRET", "/earlier", "/one", "/two_(2)", "/bare", "/three", "/four?a=1"} {
			wantText(t, call(t, s, openFunction, `{"url":%q}`, docs.URL+path).Output, "[link]")
		}
		for _, path := range []string{"/guide?SECRET", "/on", "/four", "/page", "/summary", "/model", "/tool"} {
			wantText(t, call(t, s, openFunction, `{"url":%q}`, docs.URL+path).Output, "live web access is off")
		}
	}
	wantText(t, fmt.Sprint(docs.asked), "!SECRET", "!%67")
	request.Fields = rawjson.Value(`{"client_metadata":{"x-openai-subagent":"collab_spawn"}}`).Object()
	wantText(t, call(t, begin(t, e, `{"external_web_access":false}`, request), openFunction, `{"url":%q}`, docs.URL+"/one").Output, "live web access is off")
}

func TestAHangUpStopsTheFetch(t *testing.T) {
	ctx, hangUp := context.WithCancel(t.Context())
	e, docs := newWeb(t, func(_ http.ResponseWriter, r *http.Request) {
		hangUp()
		<-r.Context().Done()
	})
	result, _ := begin(t, e, `{}`, tools.HostRequest{}).Call(openFunction, `{"url":"`+docs.URL+`"}`).Run(ctx)
	wantText(t, result.Output, "canceled")
}

func TestCitations(t *testing.T) {
	e, docs := newWeb(t, text("text/html", "<title>Opened</title>text"))
	s := begin(t, e, `{}`, tools.HostRequest{Sources: func() []tools.Source { return []tools.Source{{URL: "https://old.test", Title: "Old"}} }})
	call(t, s, searchFunction, `{"query":"q"}`)
	call(t, s, openFunction, `{"url":%q}`, docs.URL+"/page")
	links := []string{"[[1]](https://www.other.test/a_(b))", "[é](" + docs.URL + "/page#part)", `[c](https://old.test/ "t")`}
	answer := "Ça `[code](https://old.test)` ![image](https://old.test) [made up](https://new.test) (" + strings.Join(links, ") 和 ")
	var got []string
	for _, citation := range s.(tools.Annotator).Annotate(answer) {
		got = append(got, citation.Get("title").Str(), string([]rune(answer)[citation.Get("start_index").Count():citation.Get("end_index").Count()]))
	}
	if fmt.Sprint(got) != fmt.Sprint([]string{"Other", links[0], "Opened", links[1], "Old", links[2]}) {
		t.Errorf("%q", got)
	}
}

func FuzzUserURLs(f *testing.F) {
	f.Add("see (https://go.dev/a_(b)), or go.dev/é.")
	f.Fuzz(func(t *testing.T, text string) {
		message := rawjson.Quote(strings.ToValidUTF8(text, "?"))
		userURLs(wire.UserMessage(message), func(_, written string) {
			if !strings.Contains(message.Str(), written) {
				t.Errorf("the user did not write %q", written)
			}
		})
	})
}
