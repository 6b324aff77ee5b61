package upstream

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newClient(t testing.TB, url string, o Options) *Client {
	t.Helper()
	c, err := New(url, o)
	testkit.Must(t, err)
	t.Cleanup(c.Close)
	return c
}

// callOnce makes one call, and returns the error that ended it.
func callOnce(t testing.TB, c *Client, r Request) error {
	if r.Fields == nil {
		r.Fields = object(`{"model":"m"}`)
	}
	r.AsWritten = true
	_, err := c.Ask(t.Context(), r, nil)
	return err
}

func object(text string) rawjson.Object { return rawjson.Value(text).Object() }

func TestBaseURL(t *testing.T) {
	up := testkit.NewUpstream(t)
	for suffix, want := range map[string]string{
		"": "/v1/responses", "//": "/v1/responses", "/responses/ \r\n": "/v1/responses", "/chat/completions?v=1#x": "/v1/responses?v=1", "/a%2Fb": "/v1/a%2Fb/responses",
	} {
		if testkit.Must(t, callOnce(t, newClient(t, up.URL+suffix, Options{}), Request{})); up.Last().RequestURI != want {
			t.Errorf("%q led to %s", suffix, up.Last().RequestURI)
		}
	}
	if testkit.Must(t, callOnce(t, newClient(t, strings.TrimSuffix(up.URL, "/v1"), Options{API: "chat"}), Request{})); up.Last().RequestURI != "/chat/completions" {
		t.Errorf("a bare host led to %s", up.Last().RequestURI)
	}
}

func TestProfileByHost(t *testing.T) {
	for _, c := range []struct {
		url  string
		chat bool
		want string
	}{{"https://API.deepseek.com/v1", false, "deepseek"}, {"https://api.deepseek.com.example", false, "native"}, {"http://127.0.0.1", true, "plain"}} {
		if got := newClient(t, c.url, Options{API: map[bool]string{true: "chat"}[c.chat]}).Profile(); got != c.want {
			t.Errorf("%s got %s", c.url, got)
		}
	}
}

func TestHeaders(t *testing.T) {
	up := testkit.NewUpstream(t)
	request := Request{
		Header: http.Header{
			"Authorization": {"Bearer client"}, "Originator": {"codex"}, "Session-Id": {"s"}, "Cookie": {"c"},
			"Openai-Beta": {"responses_websockets=2026-02-06"}, "X-Codex-Turn-Metadata": {"of the handshake"},
		},
		Fields: object(`{"client_metadata":{"x-codex-turn-metadata":"of the turn","x-codex-ws-stream-request-start-ms":"1",` +
			`"ws_request_header_x_openai_internal_codex_responses_lite":"true","ws_request_header_authorization":"x","ws_request_header_x_codex_a":"b\nc"}}`),
	}
	testkit.Must(t, callOnce(t, newClient(t, up.URL, Options{Header: http.Header{"X-Own": {"1"}}}), request))
	for name, want := range map[string]string{
		"Authorization": "Bearer client", "Originator": "codex", "Session-Id": "s", "Cookie": "", "Openai-Beta": "", "X-Own": "1",
		"X-Codex-Turn-Metadata": "of the turn", "X-Openai-Internal-Codex-Responses-Lite": "true", "X-Codex-A": "",
	} {
		if got := up.Last().Header.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if got := up.Last().Body.Get("client_metadata"); string(got) != `{"x-codex-turn-metadata":"of the turn"}` {
		t.Errorf("client_metadata is %s", got)
	}

	request.Header.Set("Chatgpt-Account-Id", "a")
	if err := callOnce(t, newClient(t, up.URL, Options{}), request); err == nil || !strings.Contains(err.Error(), "env_key") || up.Last().N != 1 {
		t.Errorf("a ChatGPT login: %v, after %d calls", err, up.Last().N)
	}
	testkit.Must(t, callOnce(t, newClient(t, up.URL, Options{Key: "own"}), request))
	if h := up.Last().Header; h.Get("Authorization") != "Bearer own" || h.Get("Chatgpt-Account-Id") != "" {
		t.Errorf("with a key of our own: %v", h)
	}
}

func TestFailuresSayWhatToDo(t *testing.T) {
	up := testkit.NewUpstream(t)
	c := newClient(t, up.URL+"?key=SECRET-query", Options{Key: "SECRET-key", Header: http.Header{"Api-Key": {"Token SECRET-header"}}, IdleTimeout: 300 * time.Millisecond})
	for _, f := range []struct {
		reply  testkit.Reply
		status int
		words  string
		hint   wire.Hint
	}{
		{testkit.Refuse(404, "not found"), 404, "not found", wire.HintUpstreamAPI},
		{testkit.Refuse(400, "Unknown tool type: namespace"), 400, "Unknown tool", wire.HintProfile},
		{testkit.Refuse(401, "bad: SECRET-key SECRET-header SECRET-query"), 401, "bad: [redacted] [redacted] [redacted]", wire.HintUpstreamKey},
		{func(w http.ResponseWriter, r testkit.Request) {
			http.Redirect(w, r.Request, "/login?SECRET", http.StatusFound)
		}, 502, `"/login"`, wire.HintBaseURL},
		{func(w http.ResponseWriter, _ testkit.Request) { testkit.Write(w, []byte("<p>Sign in</p>")) }, 502, "Sign in", wire.HintBaseURL},
		{func(_ http.ResponseWriter, r testkit.Request) { <-r.Context().Done() }, 504, "sent nothing", wire.HintIdleTimeout},
		{testkit.Paused("never ends", nil), 504, "sent nothing", wire.HintIdleTimeout},
		{func(http.ResponseWriter, testkit.Request) { panic(http.ErrAbortHandler) }, 502, "cannot be reached", ""},
	} {
		before := up.Last().N
		up.Then(f.reply)
		e := wire.AsError(callOnce(t, c, Request{}))
		if e.Status != f.status || e.Hint != f.hint || !strings.Contains(e.Message, f.words) || strings.Contains(e.Message, "SECRET") || up.Last().N != before+1 {
			t.Errorf("got %d %q after %d calls, want %d with %q", e.Status, e.Message, up.Last().N-before, f.status, f.words)
		}
	}
}

func TestConnectionIsUsedAgainUnlessItWillClose(t *testing.T) {
	for server, want := range map[string]int{"uvicorn": 1, "llama.cpp": 3} {
		up := testkit.NewUpstream(t)
		up.Always(func(w http.ResponseWriter, r testkit.Request) {
			w.Header().Set("Server", server)
			testkit.Say("hello")(w, r)
		})
		c, peers := newClient(t, up.URL, Options{}), map[string]bool{}
		for range 3 {
			testkit.Must(t, callOnce(t, c, Request{}))
			c.drains.Wait()
			peers[up.Last().RemoteAddr] = true
		}
		if len(peers) != want {
			t.Errorf("three calls to %s took %d connections", server, len(peers))
		}
	}
}

func TestModels(t *testing.T) {
	up := testkit.NewUpstream(t)
	c := newClient(t, up.URL, Options{})
	up.Then(func(w http.ResponseWriter, _ testkit.Request) { testkit.Write(w, []byte(`[{"id":"a"}]`)) }, testkit.Refuse(404, ""), testkit.Refuse(401, "who"))
	for _, want := range []string{`{"object":"list","data":[{"id":"a","object":"model","created":0,"owned_by":"upstream"}]}`, `{"object":"list","data":[]}`, ""} {
		if list, err := c.Models(t.Context(), nil); string(list) != want || (err != nil) != (want == "") {
			t.Errorf("got %s, %v; want %s", list, err, want)
		}
	}
}
