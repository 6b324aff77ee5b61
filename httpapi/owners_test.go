package httpapi

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// These tests hold the two sides of a link to one owner for each decision.

func codexClient(r *rig) *testkit.Client {
	c := r.client()
	c.Header.Set("Originator", "codex_exec")
	return c
}

// nearWithSpare serves the model "m" over a link, and has a fallback of its own.
func nearWithSpare(t *testing.T, far *rig) (near *rig, spare *testkit.Upstream) {
	spare = testkit.NewUpstream(t)
	link := upstream.Provider{URL: far.url + "/v1", Options: upstream.Options{API: "websocket", Key: "sk-far"}}
	return serve(t, "", config{routes: withFallback(link, spare.URL)}), spare
}

func TestTheNearSideFallsBackForCodex(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]testkit.Reply{
		"no quota":    testkit.Refuse(http.StatusPaymentRequired, "Insufficient Balance"),
		"busy":        downBriefly,
		"in a stream": testkit.Stream(`{"type":"response.created"}`, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`),
	} {
		far := newRig(t, config{})
		far.up.Always(fault)
		near, spare := nearWithSpare(t, far)
		for n := 1; n <= 6; n++ { // That is more failures in a row than stop Codex.
			if codexClient(near).Must(`"input":"go"`); spare.Last().N != n {
				t.Fatalf("%s: the fallback did not answer turn %d", name, n)
			}
		}
	}
}

func TestTheFarSideDoesNotWaitWhereTheNearSideHasAFallback(t *testing.T) {
	t.Parallel()
	provider := httptest.NewServer(testkit.NewUpstream(t))
	near, spare := nearWithSpare(t, serve(t, provider.URL, config{}))
	c := codexClient(near)
	c.Must(`"input":"go"`)
	provider.Close()
	if c.Must(`"input":"go"`); spare.Last().N != 1 {
		t.Error("the fallback was not asked")
	}
}

func TestTheNearSideGetsTheTrueEndAndUsage(t *testing.T) {
	t.Parallel()
	for code, end := range map[string]string{
		"invalid_prompt":      `{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"},"usage":%s}}`,
		"rate_limit_exceeded": `{"type":"response.failed","response":{"error":{"message":"It broke."},"usage":%s}}`,
	} {
		l := newLinkRig(t, config{})
		l.up.Then(testkit.Stream(`{"type":"response.output_text.delta","delta":"half"}`, fmt.Sprintf(end, testkit.Usage)))
		turn := codexClient(l.near).Ask(`"input":"go"`)
		if turn.Code() != code || turn.Last().Get("response", "usage", "total_tokens").Count() != 18 {
			t.Errorf("got %s", turn.Last())
		}
	}
}

func TestAFarTimeoutInTheWordsOfAnOverflowIsNone(t *testing.T) {
	t.Parallel()
	l := newLinkRig(t, config{})
	l.up.Always(testkit.Refuse(http.StatusGatewayTimeout, "This model's maximum context length is 1500 tokens."))
	if reply := l.near.client().Do(http.MethodPost, "/v1/responses", `{"model":"m","input":"go"}`); reply.Status != http.StatusGatewayTimeout {
		t.Errorf("got %d: %s", reply.Status, reply.Body)
	}
}

func TestSystemTextOutlastsSummariesOverALink(t *testing.T) {
	t.Parallel()
	l := newLinkRig(t, config{upstream: upstream.Options{Profile: "plain"}})
	l.up.Always(new(smallModel).reply)
	history := `{"role":"developer","content":"POLICY"}`
	for n := range 3 {
		items := l.near.client().Must(`"store":false,"input":[%s,%s,%s],%s`, history, factHistory(7), testkit.User("go"), onOverflow).Items()
		if items[0].Get("type").Str() != wire.Compaction || !bytes.Contains(l.up.Last().Body, []byte("POLICY")) {
			t.Fatalf("after summary %d, the model read %s", n+1, l.up.Last().Body)
		}
		history = fmt.Sprintf("%s,%s", items[0], items[1])
	}
}

func TestOurCompactionItemIsOpenedForAFarSideThatIsNoStatefuld(t *testing.T) {
	t.Parallel()
	item := smallModelRig(t, config{}, &smallModel{}).client().Must(`"input":[%s,%s],%s`, factHistory(7), testkit.User("go"), onOverflow).Items()[0]
	var posted lockedBuilder
	far := newRig(t, config{middleware: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.Header.Del("Sec-Websocket-Protocol")
			r.Body = io.NopCloser(io.TeeReader(r.Body, &posted))
			next.ServeHTTP(w, r)
		})
	}})
	near := serve(t, far.url+"/v1", config{upstream: upstream.Options{API: "websocket", Key: "sk-far"}})
	far.up.Then(counts42)
	want42(t, near.client(), `"input":[%s]`, item)
	if strings.Contains(posted.String(), "statefuld.v1.") {
		t.Errorf("a count sent the seal, which may hold ids: %.300s", posted.String())
	}
	near.client().Must(`"input":[%s,%s]`, testkit.User("HIDDEN"), item)
	if log := far.log.String(); !strings.Contains(log, "items=2") || bytes.Contains(far.up.Last().Body, []byte("HIDDEN")) {
		t.Errorf("the model read %s after\n%s", far.up.Last().Body, log)
	}
}
