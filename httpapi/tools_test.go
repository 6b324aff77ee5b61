package httpapi

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// countingSite answers as SearXNG does, and counts its requests.
func countingSite(t *testing.T) (url string, asked *atomic.Int64) {
	asked = new(atomic.Int64)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		fmt.Fprint(w, `{"results":[{"url":"https://docs.test/","title":"Guide","content":"SNIPPET"}]}`)
	}))
	t.Cleanup(site.Close)
	return site.URL, asked
}

func TestStandaloneSearchKeepsToTheTeamsRules(t *testing.T) {
	url, asked := countingSite(t)
	r := newRig(t, config{Options: Options{
		Search: Search{Service: "searxng", URL: url}, Keys: []Key{{Name: "ann", Secret: "sk-ann"}, {Name: "stopped", Secret: "sk-stopped"}},
		Team: team.Policy{Keys: map[string]team.Rules{"stopped": {Models: []string{}}}},
	}})
	for key, isServed := range map[string]bool{"sk-ann": true, "sk-stopped": false, "sk-unknown": false} {
		reply := testkit.NewClient(t, r.url, key).Do(http.MethodPost, "/v1/alpha/search", `{"id":"t","commands":{"search_query":[{"q":"QUESTION"}]}}`)
		if (reply.Status == http.StatusOK) != isServed || strings.Contains(reply.Body.Get("output").Str(), "SNIPPET") != isServed {
			t.Errorf("%s got %d: %s", key, reply.Status, reply.Body)
		}
	}
	if log := r.log.String(); asked.Load() != 1 || !strings.Contains(log, "searches=1") || strings.Contains(log, "QUESTION") {
		t.Errorf("after %d searches, the log has %s", asked.Load(), log)
	}
}

func TestWrongSearchSettingsSendNoQuery(t *testing.T) {
	url, asked := countingSite(t)
	wrong := Search{Service: "searxng", URL: url, AllowPrivate: []string{"a b"}}
	r := newRig(t, config{Options: Options{Search: wrong}})
	r.client().Do(http.MethodPost, "/alpha/search", `{"commands":{"search_query":[{"q":"q"}]}}`)
	if wrong.Validate() == nil || asked.Load() > 0 || !strings.Contains(r.log.String(), "the search settings are ignored") {
		t.Errorf("after %d searches, the log has %s", asked.Load(), r.log.String())
	}
}

func TestMCPGuardFollowsTheKeys(t *testing.T) {
	url, asked := countingSite(t)
	r := newRig(t, config{upstream: upstream.Options{Profile: "plain"}, Options: Options{Advise: func(e *Error) string { return string(e.Hint) }}})
	request := fmt.Sprintf(`{"model":"m","input":"go","tools":[{"type":"mcp","server_label":"s","server_url":%q}]}`, url)
	r.client().Do(http.MethodPost, "/responses", request)
	withoutKeys := asked.Swap(0)
	r.SetKeys([]Key{{Secret: "sk-one"}})
	reply := r.client().Do(http.MethodPost, "/responses", request)
	if withoutKeys == 0 || asked.Load() > 0 || !strings.Contains(string(reply.Body), string(HintAllowPrivate)) {
		t.Errorf("the site got %d requests without keys, and %d with them: %s", withoutKeys, asked.Load(), reply.Body)
	}
}
