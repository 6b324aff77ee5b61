package httpapi

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// failWithRetries asks as a program with the SDK's default retries does, and returns the failure that it is left with.
func (r *rig) failWithRetries(t *testing.T) *openai.Error {
	t.Helper()
	sdk := openai.NewClient(option.WithBaseURL(r.url+"/v1"), option.WithAPIKey("sk-one"), option.WithHTTPClient(r.client().HTTP))
	_, err := sdk.Responses.New(t.Context(), ask("go"))
	e, refused := errors.AsType[*openai.Error](err)
	if !refused {
		t.Fatalf("got %v, want a failure", err)
	}
	return e
}

func counted(calls *atomic.Int32, reply testkit.Reply) testkit.Reply {
	return func(w http.ResponseWriter, r testkit.Request) {
		if r.Method != http.MethodPost {
			fmt.Fprint(w, `{"data":[]}`)
			return
		}
		calls.Add(1)
		reply(w, r)
	}
}

func failedWith(code, message string) testkit.Reply {
	return testkit.Stream(testkit.Events()[0],
		fmt.Sprintf(`{"type":"response.failed","response":{"status":"failed","error":{"code":%q,"message":%q}}}`, code, message))
}

func refusedWith(status int, code string) testkit.Reply {
	return func(w http.ResponseWriter, _ testkit.Request) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error":{"code":%q,"message":"No."}}`, code)
	}
}

func soon(reply testkit.Reply) testkit.Reply { return named("Retry-After-Ms", "1", reply) }

func TestTheSDKCallsAgainOnlyIfThatMayHelp(t *testing.T) {
	type outcome struct {
		status int
		param  string
		calls  int32
	}
	type trial struct {
		api   string
		reply testkit.Reply
		want  outcome
	}
	const badTools = `{"type":"error","error":{"code":"unknown_parameter","message":"No.","param":"tools"}}`
	trials := map[string]trial{
		"parameter":         {"responses", testkit.Stream(badTools), outcome{400, "tools", 1}},
		"chat parameter":    {"chat", testkit.Stream(badTools), outcome{400, "tools", 1}},
		"chat filter":       {"chat", testkit.Stream(`{"error":{"code":"content_filter","message":"No."}}`), outcome{400, "", 1}},
		"messages":          {"messages", testkit.Stream(`{"type":"error","error":{"type":"invalid_request_error","message":"No."}}`), outcome{400, "", 1}},
		"busy image host":   {"responses", failedWith("failed_to_download_image", "It said: too many requests"), outcome{400, "input", 1}},
		"disguised refusal": {"responses", refusedWith(502, "invalid_image_url"), outcome{400, "input", 1}},
		"quota":             {"responses", refusedWith(429, "insufficient_quota"), outcome{429, "", 1}},
		"quota in a stream": {"responses", failedWith("insufficient_quota", "No."), outcome{429, "", 1}},
		"redirect":          {"responses", testkit.Refuse(301, ""), outcome{502, "", 1}},
		"not implemented":   {"responses", testkit.Refuse(501, "No."), outcome{501, "", 1}},
		"template":          {"chat", testkit.Refuse(500, "Jinja Exception: no."), outcome{500, "", 1}},
		"too large":         {"responses", testkit.Say(strings.Repeat("x", 8<<10)), outcome{502, "", 1}},
		"told not to":       {"chat", named("X-Should-Retry", "false", testkit.Refuse(503, "No.")), outcome{503, "", 1}},

		"told to":      {"chat", soon(named("X-Should-Retry", "true", testkit.Refuse(400, "No."))), outcome{400, "", 3}},
		"rate limit":   {"chat", soon(testkit.Refuse(429, "Slow down.")), outcome{429, "", 3}},
		"overload":     {"messages", soon(testkit.Refuse(503, "No.")), outcome{503, "", 3}},
		"conflict":     {"responses", soon(testkit.Refuse(409, "No.")), outcome{409, "", 3}},
		"server error": {"responses", failedWith("server_error", "Try again in 1ms."), outcome{502, "", 3}},
		"slow search":  {"responses", failedWith("vector_store_timeout", "Try again in 1ms."), outcome{502, "", 3}},
	}
	for code := range strings.FieldsSeq("invalid_prompt data_residency_mismatch bio_policy misalignment_policy_violation") {
		trials[code] = trial{"responses", failedWith(code, "No."), outcome{400, "", 1}}
	}
	for code := range strings.FieldsSeq(`invalid_image invalid_image_format invalid_base64_image invalid_image_url image_too_large
		image_too_small image_parse_error image_content_policy_violation invalid_image_mode image_file_too_large
		unsupported_image_media_type empty_image_file failed_to_download_image image_file_not_found`) {
		trials[code] = trial{"responses", failedWith(code, "No."), outcome{400, "input", 1}}
	}
	for name, c := range trials {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int32
			r := newRig(t, config{Options: Options{MaxRequestSize: 4 << 10}, upstream: upstream.Options{API: c.api, NoAutoAdapt: true}})
			r.up.Always(counted(&calls, c.reply))
			e := r.failWithRetries(t)
			if got := (outcome{e.StatusCode, e.Param, calls.Load()}); got != c.want {
				t.Errorf("got %+v, want %+v: %s", got, c.want, e.Message)
			}
		})
	}
}

func TestABadCertificateIsNotRetried(t *testing.T) {
	var connections atomic.Int32
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	untrusted.StartTLS()
	defer untrusted.Close()
	if e := serve(t, untrusted.URL, config{}).failWithRetries(t); connections.Load() != 1 {
		t.Errorf("%d connections for %v", connections.Load(), e)
	}
}

func TestALinkPassesOnWhetherToRetry(t *testing.T) {
	far := newRig(t, config{})
	near := serve(t, far.url, config{upstream: upstream.Options{API: "websocket"}})
	far.up.Always(named("Retry-After-Ms", "1250", named("X-Should-Retry", "false", testkit.Refuse(503, "No."))))
	if h := near.failWithRetries(t).Response.Header; far.up.Last().N != 1 || h.Get("Retry-After-Ms") != "1250" || h.Get("Retry-After") != "2" {
		t.Errorf("%d calls, and %v", far.up.Last().N, h)
	}
}

// twoModels serves m, on the client's own key, with a fallback on the operator's.
func twoModels(t *testing.T) (r *rig, first, fallback *testkit.Upstream) {
	first, fallback = testkit.NewUpstream(t), testkit.NewUpstream(t)
	return serve(t, "", config{routes: &upstream.Routes{
		Providers: []upstream.Provider{{Name: "one", URL: first.URL, PassClientKey: true}, {Name: "two", URL: fallback.URL, Options: upstream.Options{Key: "key-of-two"}}},
		Models:    []upstream.Model{{Name: "m", Provider: "one", Fallback: []string{"b"}}, {Name: "b", Provider: "two"}},
	}}), first, fallback
}

func TestASpentQuotaIsRetriedIfTheFallbackMayRecover(t *testing.T) {
	for status, want := range map[int]string{503: "true", 402: "false"} {
		r, first, fallback := twoModels(t)
		first.Always(refusedWith(429, "insufficient_quota"))
		fallback.Always(testkit.Refuse(status, "No."))
		if h := r.post(`"model":"m","input":"go"`).Header; h.Get("X-Should-Retry") != want {
			t.Errorf("after a %d: %v", status, h)
		}
	}
}

func TestRateLimitsArePassedOnOnlyForTheClientsOwnKey(t *testing.T) {
	const openAIs, anthropics = "X-Ratelimit-Remaining-Tokens", "Anthropic-Ratelimit-Tokens-Remaining"
	for want, options := range map[string][]upstream.Options{
		"77": {{}},
		"":   {{Key: "sk-operator"}, {Header: http.Header{"Api-Key": {"sk-operator"}}}},
	} {
		for _, o := range options {
			r := newRig(t, config{upstream: o})
			for _, reply := range []testkit.Reply{testkit.Say("fine"), testkit.Refuse(429, "Slow down."), failedWith("server_error", "No.")} {
				r.up.Always(named(openAIs, "7", named(anthropics, "7", named("Set-Cookie", "a=b", reply))))
				for _, stream := range []string{"true", "false"} {
					h := r.post(`"model":"m","input":"go","stream":` + stream).Header
					if h.Get(openAIs)+h.Get(anthropics)+h.Get("Set-Cookie") != want {
						t.Errorf("with %+v and stream %s: %v", o, stream, h)
					}
				}
			}
		}
	}
	r, first, _ := twoModels(t)
	first.Then(named(openAIs, strings.Repeat("7", 4<<10), testkit.Say("fine")), named(openAIs, "0", testkit.Refuse(429, "Slow down.")))
	for _, kind := range []string{"too large", "of a model that did not answer"} {
		if reply := r.post(`"model":"m","input":"go"`); reply.Status != http.StatusOK || reply.Header.Get(openAIs) != "" {
			t.Errorf("got %d, with limits that are %s", reply.Status, kind)
		}
	}
}

func TestEveryReplyHasItsOwnRequestID(t *testing.T) {
	r := newRig(t, config{Options: Options{Keys: []Key{{Secret: "sk-one"}}}})
	c, seen := r.client(), map[string]bool{"": true}
	c.Header.Set("X-Request-Id", `a" level=ERROR `+strings.Repeat("x", 500))
	newID := func(h http.Header) string {
		t.Helper()
		id := h.Get("X-Request-Id")
		if seen[id] {
			t.Errorf("the id is %q", id)
		}
		seen[id] = true
		return "request_id=" + id
	}
	for _, path := range []string{"/healthz", "/readyz", "/metrics", "/nowhere", "/responses/resp_gone"} {
		newID(c.Do(http.MethodGet, path, "").Header)
	}
	logged := []string{newID(testkit.NewClient(t, r.url, "sk-wrong").Do(http.MethodGet, "/models", "").Header)}
	for _, members := range []string{`"input":"go"`, `"input":"go","stream":true`, `"input":5`, `"input":"go","background":true`} {
		logged = append(logged, newID(c.Do(http.MethodPost, "/responses", `{"model":"m",`+members+`}`).Header)+` proxy_request_id="a\" level=ERROR xx`)
	}

	socket, handshake, err := websocket.Dial(t.Context(), r.url+"/responses", //nolint:bodyclose // The library does.
		&websocket.DialOptions{HTTPClient: c.HTTP, HTTPHeader: http.Header{"Authorization": {"Bearer sk-one"}}})
	testkit.Must(t, err)
	testkit.Must(t, socket.Write(t.Context(), websocket.MessageText, []byte(`{"type":"response.create","model":"m","input":5}`)))
	_, _, err = socket.Read(t.Context())
	testkit.Must(t, errors.Join(err, socket.CloseNow(), r.Shutdown(t.Context())))

	logged = append(logged, newID(handshake.Header), newID(c.Do(http.MethodGet, "/readyz", "").Header))
	if wantWords(t, r.log.String(), logged...); strings.Contains(r.log.String(), strings.Repeat("x", 100)) {
		t.Error("the proxy's id was not cut short")
	}
}
