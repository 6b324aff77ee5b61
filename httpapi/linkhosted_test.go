package httpapi

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// searchingFar returns the config of a far side with a search service, and the count of that service's searches.
func searchingFar(t *testing.T) (config, *atomic.Int32) {
	var searches atomic.Int32
	results := func() (list string) {
		for i := range 10 {
			list += fmt.Sprintf(`{"url":"https://a.test/%d","title":"A","content":"SNIPPET %s"},`, i, noise(500))
		}
		return list
	}
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		searches.Add(1)
		_, _ = fmt.Fprintf(w, `{"results":[%s{}]}`, results())
	}))
	t.Cleanup(engine.Close)
	return config{Options: Options{Search: Search{Service: "searxng", URL: engine.URL}}}, &searches
}

func TestTheFarSideOfALinkRunsASearch(t *testing.T) {
	for name, marksOrigin := range map[string]bool{"one upstream": false, "routes": true} {
		t.Run(name, func(t *testing.T) {
			far, searches := searchingFar(t)
			l := newLinkRig(t, far)
			if marksOrigin {
				l.near = serve(t, "", config{routes: &upstream.Routes{
					Providers: []upstream.Provider{{Name: "far", URL: strings.Replace(l.url, "http", "ws", 1) + "/v1/", Options: upstream.Options{API: "websocket", Key: "sk-far"}}},
					Models:    []upstream.Model{{Name: "m", Provider: "far"}},
				}})
			}
			c := l.near.client()
			c.Header.Set("Originator", "codex")
			search := testkit.Stream(testkit.Events(testkit.Call("a", "web_search", `{"query":"q"}`))...)
			l.up.Then(search, search)
			const request = `"store":false,"tools":[{"type":"web_search"}],"input":[%s]`
			history := []string{testkit.User("go")}
			turn := c.Must(request, history[0])
			response, read := turn.Last().Get("response"), testkit.Transcript(l.up.Last().Body.Get("input"))
			if usage := response.Get("usage"); usage.Get("input_tokens").Count() != 11 || usage.Get("statefuld_last_input") != nil ||
				response.Get("tool_usage", "web_search", "num_requests").Count() != 2 || len(read) != 5 || !strings.Contains(read[4], "SNIPPET") {
				t.Fatalf("after %q got %.2000s", read, response)
			}
			if page := c.Do(http.MethodGet, "/metrics", ""); !strings.Contains(string(page.Body), `kind="input"} 33`) {
				t.Errorf("the near side has not counted three steps: %s", page.Body)
			}
			for _, item := range turn.Items() {
				history = append(history, string(item.Object().Without("id").Raw()))
			}
			history, read = append(history, testkit.User("more")), append(read, "assistant: answer 3", "user: more")
			l.drop() // A new socket cannot hide a repeat in its compression.
			if sent := l.during(func() { c.Must(request, strings.Join(history, ",")) }); sent > little {
				t.Errorf("the link sent %d bytes", sent)
			}
			l.up.WantContext(t, read...)
			l.forget()
			c.Must(request, strings.Join(history, ","))
			if l.up.WantContext(t, read...); searches.Load() != 2 {
				t.Errorf("%d searches", searches.Load())
			}
		})
	}
}
