package httpapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%s is not in\n%s", word, text)
		}
	}
}

func (r *rig) scrape() string { return string(r.client().Do(http.MethodGet, "/metrics", "").Body) }

func (r *rig) postTurn(body string) { r.client().Do(http.MethodPost, "/responses", body) }

func named(header, id string, reply testkit.Reply) testkit.Reply {
	return func(w http.ResponseWriter, r testkit.Request) {
		w.Header().Set(header, id)
		reply(w, r)
	}
}

func TestTheLogLineSaysWhereATurnWent(t *testing.T) {
	r := newRig(t, config{})
	c := r.client()
	c.Must(`"previous_response_id":%q,"input":"again"`, c.Must(`"input":"go"`).ID())
	r.postTurn(`{"model":"asked","previous_response_id":"resp_gone"}`)
	r.postTurn(`{"model":"unread","stream":7}`)
	lines := strings.Split(r.log.String(), "\n")
	_, thread, _ := strings.Cut(lines[0], " thread=")
	wantWords(t, lines[0], " upstream=upstream ", " thread=", " input_tokens=11 cached_tokens=", " output_tokens=7 reasoning_tokens=")
	wantWords(t, lines[1], " thread="+thread)
	wantWords(t, lines[2], " model=asked status=", "fault=client")
	wantWords(t, lines[3], " model=unread status=400")
}

func TestAFailureIsToldWithoutKeysOrContent(t *testing.T) {
	for _, logRefusals := range []bool{false, true} {
		r := newRig(t, config{Options: Options{LogRefusals: logRefusals}, upstream: upstream.Options{NoAutoAdapt: true}})
		r.up.Then(
			named("X-Request-Id", "req_1", testkit.Refuse(http.StatusUnauthorized, "Wrong key: sk-one"+strings.Repeat(".", 2000))),
			testkit.Refuse(http.StatusBadRequest, "CONTENT of sk-one"),
			named("Request-Id", "req_3", testkit.Stream(`{"type":"error","code":"for_sk-one","message":"CONTENT"}`)),
		)
		for range 3 {
			r.postTurn(`{"model":"m","input":"CONTENT"}`)
		}
		log, shown := r.log.String(), fmt.Sprint(r.recent.Latest(""))
		wantWords(t, log, `fault=client upstream_status=401 upstream_request_id=req_1 message="Wrong key: [redacted]`, "upstream_code=for_[redacted] upstream_request_id=req_3")
		wantWords(t, shown, "Wrong key", "req_1", "req_3")
		if strings.Contains(log+shown, "sk-one") || strings.Contains(shown, "CONTENT") || strings.Contains(log, "CONTENT") != logRefusals || len(log) > 2000 {
			t.Errorf("the log has\n%s\nand the page would have\n%s", log, shown)
		}
		wantWords(t, r.scrape(), `failures_total{fault="client"} 2`, `failures_total{fault="upstream"} 1`, `upstream_up{upstream="upstream"} 1`)
	}
}

func TestAFallbackTellsWhyTheFirstModelFailed(t *testing.T) {
	a, b := testkit.NewUpstream(t), testkit.NewUpstream(t)
	r := serve(t, "", config{routes: &upstream.Routes{
		Providers: []upstream.Provider{{Name: "one", URL: a.URL, Options: upstream.Options{Key: "key-of-one"}}, {Name: "two", URL: b.URL}},
		Models:    []upstream.Model{{Name: "a", Provider: "one", Fallback: []string{"b"}}, {Name: "b", Provider: "two"}},
	}})
	a.Always(testkit.Refuse(http.StatusServiceUnavailable, "No room for key-of-one."))
	r.postTurn(`{"model":"a","input":"go"}`)
	const why = "The upstream is overloaded (503). No room for [redacted]."
	wantWords(t, r.log.String(), "level=INFO", "model=b upstream=two", `fell_back_from=a fell_back_because="`+why)
	wantWords(t, r.recent.Latest("")[0].Fallback.Because.Message, "No room for [redacted].")
	wantWords(t, r.scrape(), `upstream_up{upstream="one"} 0`, `upstream_up{upstream="two"} 1`, `failures_total{fault="upstream"} 0`)

	// When both fail, each failure stands beside its own model.
	a.Always(testkit.Refuse(http.StatusBadGateway, "a is down"))
	b.Always(testkit.Refuse(http.StatusServiceUnavailable, "b is busy"))
	r.postTurn(`{"model":"a","input":"go"}`)
	r.postTurn(`{"model":"a","input":"go"}`)
	wantWords(t, r.log.String(), `status=502 code=upstream_error fault=upstream upstream_status=503 message="b is busy" fell_back_from=a`)

	before := strings.Count(r.scrape(), "statefuld_")
	r.postTurn(`{"model":"unknown","input":"go"}`)
	wantWords(t, r.log.String(), "model=unknown id=")
	if metrics := r.scrape(); strings.Count(metrics, "statefuld_") != before {
		t.Errorf("a model's name made a series in\n%s", metrics)
	}
}

func TestTheMetricsFollowTheStore(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t)
	r := newRig(t, config{store: redis.URL, Options: Options{Version: "v1.2.3"}})
	wantWords(t, r.scrape(), "statefuld_store_up 1", "statefuld_store_errors_total 0", `version="v1.2.3"} 1`)
	redis.CLI("config", "set", "maxmemory", "1")
	r.postTurn(`{"model":"m","input":"go"}`)
	metrics := r.scrape()
	if wantWords(t, metrics, "statefuld_store_up 0", `failures_total{fault="store"} 1`); strings.Contains(metrics, "store_errors_total 0") {
		t.Error("no error of the store was counted")
	}
	redis.CLI("config", "set", "maxmemory", "0")
	testkit.Eventually(t, "the store is up", func() bool { return strings.Contains(r.scrape(), "statefuld_store_up 1") })
}

func TestRefusedKeysAreLoggedAtABoundedRate(t *testing.T) {
	r := newRig(t, config{Options: Options{Keys: []Key{{Secret: "sk-one"}}}})
	r.client().Do(http.MethodGet, "/responses/resp_1", "")
	if log := r.log.String(); strings.Contains(log, "refused a key") {
		t.Errorf("a good key logged %s", log)
	}
	for i := range 30 {
		testkit.NewClient(t, r.url, fmt.Sprint("sk-wrong-", i)).Do(http.MethodGet, "/responses/resp_1", "")
	}
	log := r.log.String()
	if wantWords(t, log, `msg="refused a key" reason=unknown peer=127.0.0.1`); strings.Count(log, "\n") > 4 || strings.Contains(log, "sk-") {
		t.Errorf("got %s", log)
	}
}

func TestALinkDoesNotLogWhatTheFarSideRelays(t *testing.T) {
	far := newRig(t, config{upstream: upstream.Options{NoAutoAdapt: true}})
	near := serve(t, far.url, config{upstream: upstream.Options{API: "websocket"}})
	far.up.Always(testkit.Refuse(http.StatusInternalServerError, "crashed on CONTENT"))
	c := near.client()
	c.Header.Set("Originator", "codex_cli_rs")
	c.Header.Set("User-Agent", "codex_cli_rs/0.177.3")
	c.Header.Set("Thread-Id", "thread-7")
	c.Ask(`"input":"CONTENT"`)
	log := near.log.String()
	if wantWords(t, log, "thread=thread-7", "upstream_status=500"); strings.Contains(log+fmt.Sprint(near.recent.Latest("")), "CONTENT") {
		t.Errorf("got %s", log)
	}
}
