package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

const smallRequest = `{"model":"m","input":"go"}`

// repliesOf returns what each way of reaching the upstream comes to.
func repliesOf(s *server, key string) map[string]string {
	codex := s.client(key)
	codex.Header.Set("Originator", "codex_cli_rs")
	codex.Header.Set("User-Agent", "codex_cli_rs/0.177.3")
	return map[string]string{
		"a turn":  string(s.client(key).Do(http.MethodPost, "/responses", smallRequest).Body),
		"a list":  string(s.client(key).Do(http.MethodGet, "/models", "").Body),
		"a count": string(s.client(key).Do(http.MethodPost, "/responses/input_tokens", smallRequest).Body),
		"Codex":   codex.Ask(`"input":"go"`).String(),
	}
}

func wantInEach(t *testing.T, texts map[string]string, words ...string) {
	t.Helper()
	for where, text := range texts {
		for _, word := range words {
			if !strings.Contains(text, word) || strings.Contains(text, "HIDDEN") {
				t.Errorf("%s lacks %q, or has a secret: %s", where, word, text)
			}
		}
	}
}

func TestUpstreamThatLeadsBack(t *testing.T) {
	for _, c := range []struct{ api, way string }{
		{"responses", "proxy"}, {"chat", "proxy"}, {"messages", "proxy"}, {"websocket", "proxy"},
		// These go through another statefuld, whose own upstream has the second API.
		{"responses", "chat"}, {"responses", "websocket"}, {"websocket", "responses"}, {"websocket", "websocket"},
	} {
		api, way := c.api, c.way
		t.Run(api+" by "+way, func(t *testing.T) {
			back := httptest.NewUnstartedServer(nil)
			t.Cleanup(back.Close)
			next := "http://" + back.Listener.Addr().String()
			if way != "proxy" {
				next = startServer(t, "--store", "memory", "--upstream", next, "--upstream-api", way).URL
			}
			s := startServer(t, "--store", "memory", "--upstream", next, "--upstream-api", api, "--api-key", "ours", "--upstream-key", "HIDDEN")
			target, err := url.Parse(s.URL)
			testkit.Must(t, err)
			back.Config.Handler = httputil.NewSingleHostReverseProxy(target)
			back.Start()
			replies := repliesOf(s, "ours")
			if api == "chat" || way == "chat" {
				delete(replies, "a count") // That API cannot count.
			}
			wantInEach(t, replies, "statefuld was calling itself", "set --upstream")
			wantInEach(t, map[string]string{"the log": s.Log()}, "statefuld was calling itself", "STATEFULD_UPSTREAM")
		})
	}
}

func TestChainOfStatefuldsIsNoLoop(t *testing.T) {
	up := testkit.NewUpstream(t)
	far := startServer(t, "--store", "memory", "--upstream", up.URL)
	c := startServer(t, "--store", "memory", "--upstream", far.URL, "--upstream-api", "websocket").client("k")
	c.Header.Set(wire.LoopHeader, "my own words")
	c.Must(`"input":"go"`)
	if marks := up.Last().Header.Get(wire.LoopHeader); strings.Count(marks, ",") != 1 || strings.Contains(marks, "words") {
		t.Errorf("the upstream got the marks %q", marks)
	}
}

func TestURLNamesItsAPI(t *testing.T) {
	up := testkit.NewUpstream(t)
	file := func(url, settings string) string {
		return "--config " + writeFile(t, filepath.Join(t.TempDir(), "c.toml"), defaultUpstream(url, settings))
	}
	for flags, path := range map[string]string{
		"--upstream " + up.URL + "/chat/completions/?a=b":                     "/v1/chat/completions",
		"--upstream " + up.URL + "/messages":                                  "/v1/messages",
		"--upstream " + up.URL + "/chat/completions --upstream-api responses": "/v1/responses",
		file(up.URL+"/messages/", ""):                                         "/v1/messages",
		file(up.URL+"/messages", "api = 'chat'"):                              "/v1/chat/completions",
	} {
		startServer(t, strings.Fields("--store memory "+flags)...).client("k").Must(`"input":"go"`)
		if got := up.Last().URL.Path; got != path {
			t.Errorf("%s called %s", flags, got)
		}
	}
}

func TestCredentialsInTheURL(t *testing.T) {
	const basic = "Basic Ym9iOkhJRERFTg=="
	up := testkit.NewUpstream(t)
	up.Always(testkit.Refuse(http.StatusUnauthorized, "bob:HIDDEN is "+basic))
	withUser := strings.Replace(up.URL, "//", "//bob:HIDDEN@", 1)
	passing := writeFile(t, filepath.Join(t.TempDir(), "c.toml"), defaultUpstream(withUser, "pass_client_key = true"))
	for _, c := range []struct{ flags, authorization, apiKey, logs string }{
		{"--upstream URL", basic, "", "(STATEFULD_UPSTREAM)"},
		{"--upstream URL --upstream-api chat", basic, "", ""},
		{"--upstream URL --upstream-api messages", basic, "", ""},
		{"--upstream URL --upstream-api websocket", basic, "", ""},
		{"--upstream URL --upstream-api messages --upstream-key own", basic, "own", ""},
		{"--upstream URL --upstream-key own", "Bearer own", "", "are not sent"},
		{"--config " + passing, basic, "", "the client's key is not passed on"},
	} {
		s := startServer(t, strings.Fields("--store memory "+strings.Replace(c.flags, " URL", " "+withUser, 1))...)
		reply := string(s.client("theirs").Do(http.MethodPost, "/responses", smallRequest).Body)
		if got := up.Last().Header; got.Get("Authorization") != c.authorization || got.Get("X-Api-Key") != c.apiKey {
			t.Errorf("%s sent %v", c.flags, got)
		}
		wantInEach(t, map[string]string{c.flags: reply + s.Log()}, "statefuld's own key", c.logs)
		if c.authorization == basic && strings.Contains(reply+s.Log(), basic) {
			t.Errorf("%s showed the credentials: %s", c.flags, reply)
		}
	}
}

func TestWhoseKeyWasRefused(t *testing.T) {
	const words = "Your key is disabled"
	up := testkit.NewUpstream(t)
	own := startServer(t, "--store", "memory", "--upstream", up.URL, "--upstream-key", "HIDDEN")
	near := startServer(t, "--store", "memory", "--upstream", own.URL, "--upstream-api", "websocket", "--upstream-key", "good")
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		up.Always(testkit.Refuse(status, words))
		wantInEach(t, repliesOf(own, "k"), "statefuld's own key", words, "--upstream-key")
		for where, reply := range repliesOf(near, "k") {
			if strings.Contains(reply, "It said: The upstream") || !strings.Contains(reply, "statefuld's own key") {
				t.Errorf("over a link, %s got %s", where, reply)
			}
		}
	}
	wantInEach(t, map[string]string{"the log": own.Log()}, "STATEFULD_UPSTREAM_KEY")

	up.Always(testkit.Refuse(http.StatusUnauthorized, words))
	keyless := startServer(t, "--store", "memory", "--config", writeFile(t, filepath.Join(t.TempDir(), "c.toml"), defaultUpstream(up.URL, "")))
	wantInEach(t, repliesOf(keyless, "k"), "statefuld has none", "key_env")
	forTeam := startServer(t, "--store", "memory", "--upstream", up.URL, "--api-key", "k")
	wantInEach(t, repliesOf(forTeam, "k"), "statefuld has none", "--upstream-key")

	passing := startServer(t, "--store", "memory", "--upstream", up.URL)
	others := repliesOf(passing, "k")
	up.Always(testkit.Refuse(http.StatusForbidden, "Your region is not served"))
	others["a 403 about something else"] = repliesOf(own, "k")["a turn"]
	for where, reply := range others {
		if strings.Contains(reply, "It said") {
			t.Errorf("%s got %s", where, reply)
		}
	}
}

func TestDoctorOnAStatefuld(t *testing.T) {
	s := startServer(t, "--store", "memory", "--upstream", "demo", "--api-key", "ours")
	t.Setenv(keyVariable, "")
	for _, flags := range [][]string{{s.URL}, {s.URL + "/v1", "--model", "demo", "--header", "Authorization: Bearer ours"}} {
		out, _, err := command(t, append([]string{"doctor"}, flags...)...)
		if err != nil || !strings.Contains(out, "nothing to do") || strings.Contains(out, "statefuld serve") {
			t.Errorf("%s: %v: %s", flags, err, out)
		}
	}
}

func TestDoctorSendsHeadersAndAdvisesThem(t *testing.T) {
	up := testkit.NewUpstream(t)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, _, _ := r.BasicAuth(); user != "bob" || r.Header.Get("X-Pass") != "HIDDEN-value" {
			t.Errorf("%s got %v", r.URL, r.Header)
		}
		up.ServeHTTP(w, r)
	}))
	defer gateway.Close()
	t.Setenv(keyVariable, "theirs")
	withUser := strings.Replace(gateway.URL, "//", "//bob:HIDDEN@", 1)
	out, _, err := command(t, "doctor", withUser+"/v1", "--model", "m", "--header", "X-Pass: HIDDEN-value", "--header", "X-Team:a")
	testkit.Must(t, err)
	wantInEach(t, map[string]string{"the report": out}, "--upstream-header X-Pass:SECRET --upstream-header X-Team:a")
}

func TestDoctorFailsInJSON(t *testing.T) {
	up := testkit.NewUpstream(t)
	up.Always(testkit.Refuse(http.StatusUnauthorized, "no"))
	file := writeFile(t, filepath.Join(t.TempDir(), "c.toml"), defaultUpstream(up.URL, ""))
	for flags, member := range map[string]string{
		up.URL + " --model m": "error", up.URL: "error", "--config " + file + ".lost": "error", "--config " + file + " --model m": "models",
	} {
		out, _, err := command(t, strings.Fields("doctor --json "+flags)...)
		var members map[string]json.RawMessage
		if json.Unmarshal([]byte(out), &members) != nil || members[member] == nil || err == nil {
			t.Errorf("%s: %v: %s", flags, err, out)
		}
	}
}
