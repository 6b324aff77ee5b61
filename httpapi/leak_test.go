package httpapi

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// askInEveryWay makes each kind of request that leads to an upstream, and returns
// the header and body of each request that the upstream got.
func askInEveryWay(up *testkit.Upstream, c *testkit.Client, fields string) []string {
	var mu sync.Mutex
	var got []string
	up.Always(func(w http.ResponseWriter, r testkit.Request) {
		mu.Lock()
		got = append(got, fmt.Sprint(r.URL, r.Header, string(r.Body)))
		mu.Unlock()
		testkit.Say("fine")(w, r)
	})
	for _, path := range []string{"/responses", "/responses/input_tokens", "/responses/compact"} {
		c.Do(http.MethodPost, path, `{"model":"m",`+fields+`}`)
	}
	c.Do(http.MethodGet, "/models", "")
	c.Do(http.MethodGet, "/models/m", "")
	c.Ask("%s", fields)
	mu.Lock()
	defer mu.Unlock()
	return got
}

func TestOurOwnKeysGoNowhere(t *testing.T) {
	t.Parallel()
	up, keys := testkit.NewUpstream(t), Options{Keys: []Key{{Name: "ann", Secret: "sk-one"}}}
	routes := &upstream.Routes{Providers: []upstream.Provider{{Name: "a", URL: up.URL, PassClientKey: true, Default: true}}}
	setLater := serve(t, up.URL, config{})
	setLater.SetKeys(keys.Keys)
	for name, r := range map[string]*rig{
		"one upstream":   serve(t, up.URL, config{Options: keys}),
		"routes":         serve(t, "", config{Options: keys, routes: routes}),
		"a link":         serve(t, serve(t, up.URL, config{}).url, config{Options: keys, upstream: upstream.Options{API: "websocket"}}),
		"keys set later": setLater,
	} {
		if got := askInEveryWay(up, r.client(), `"input":"go"`); len(got) < 5 || strings.Contains(fmt.Sprint(got), "sk-one") {
			t.Errorf("%s: the upstream got %q", name, got)
		}
	}
}

// eachWayToAProfile runs a test on a server and on a link to it, with OpenAI's profile and with another.
func eachWayToAProfile(t *testing.T, test func(t *testing.T, up *testkit.Upstream, c *testkit.Client, isOpenAI bool)) {
	t.Parallel()
	for _, profile := range []string{"openai", "native"} {
		far := newRig(t, config{upstream: upstream.Options{Profile: profile}})
		near := serve(t, far.url, config{upstream: upstream.Options{API: "websocket"}})
		t.Run(profile, func(t *testing.T) { test(t, far.up, far.client(), profile == "openai") })
		t.Run(profile+" over a link", func(t *testing.T) { test(t, far.up, near.client(), profile == "openai") })
	}
}

func TestOnlyOpenAIGetsItsKey(t *testing.T) {
	eachWayToAProfile(t, func(t *testing.T, up *testkit.Upstream, c *testkit.Client, isOpenAI bool) {
		c.Header.Set("Authorization", "Bearer sk-proj-MADE-UP")
		if got := askInEveryWay(up, c, `"input":"go"`); strings.Contains(fmt.Sprint(got), "MADE-UP") != isOpenAI {
			t.Errorf("the upstream got %q", got)
		}
		if reply := c.Do(http.MethodPost, "/responses", hello); !isOpenAI && reply.Body.Get("error", "code").Str() != "openai_key" {
			t.Errorf("the client got %d %s", reply.Status, reply.Body)
		}
	})
}

func TestOnlyOpenAIGetsTheWorkspace(t *testing.T) {
	const metadata = `{"request_kind":"KEPT","workspaces":{"/src/PRIVATE":{"latest_git_commit_hash":"PRIVATE"}}}`
	eachWayToAProfile(t, func(t *testing.T, up *testkit.Upstream, c *testkit.Client, isOpenAI bool) {
		c.Header.Set("X-Codex-Turn-Metadata", metadata)
		got := askInEveryWay(up, c, fmt.Sprintf(`"input":"go","client_metadata":{"x-codex-turn-metadata":%q}`, metadata))
		if len(got) < 6 {
			t.Errorf("the upstream got only %q", got)
		}
		for _, request := range got {
			if strings.Contains(request, "PRIVATE") != isOpenAI || !strings.Contains(request, "KEPT") {
				t.Errorf("the upstream got %s", request)
			}
		}
	})
}
