package turn

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig runs turns in front of a scripted upstream, and keeps the events that they send.
type rig struct {
	*Runner
	up     *testkit.Upstream
	events testkit.Turn
}

func newRig(t *testing.T, o upstream.Options) *rig {
	up := testkit.NewUpstream(t)
	store, err := state.Open(t.Context(), "memory", state.Options{})
	testkit.Must(t, err)
	client, err := upstream.New(up.URL, o)
	testkit.Must(t, err)
	t.Cleanup(func() {
		client.Close()
		testkit.Must(t, store.Close())
	})
	return &rig{up: up, Runner: &Runner{
		Team:  team.New(team.Policy{}, ledger.New(nil, slog.New(slog.DiscardHandler))),
		Store: store, Upstream: client, Metrics: report.NewMetrics(), Logger: slog.New(slog.DiscardHandler), Keepalive: time.Minute, MaxSize: 1 << 20,
	}}
}

func (r *rig) call(body string) Call {
	return Call{Body: []byte(body), Send: func(events [][]byte) error {
		for _, event := range events {
			r.events = append(r.events, bytes.Clone(event))
		}
		return nil
	}}
}

func (r *rig) wantMetric(t *testing.T, line string) {
	t.Helper()
	page := httptest.NewRecorder()
	r.Metrics.ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	if !strings.Contains(page.Body.String(), "\nstatefuld_"+line+"\n") {
		t.Errorf("the metrics lack %s", line)
	}
}

const failedWithUsage = `{"type":"response.failed","response":{"error":{"message":"overloaded"},"usage":` + testkit.Usage + `}}`

func TestFailedCompactionIsCounted(t *testing.T) {
	r := newRig(t, upstream.Options{})
	r.up.Then(testkit.Stream(failedWithUsage), testkit.Stream(testkit.Events()...), testkit.Stream(testkit.Events()...))
	call := r.call(`{"model":"m","input":"go"}`)
	call.Compact = true
	for range 2 {
		if reply, err := r.Run(t.Context(), call); err == nil {
			t.Fatalf("got %s", reply)
		}
	}
	r.wantMetric(t, `tokens_total{key="",kind="output"} 21`)
}

func TestErrorInsideAStreamKeepsItsParamAndLosesOurKey(t *testing.T) {
	for _, chat := range []bool{false, true} {
		r := newRig(t, upstream.Options{API: map[bool]string{true: "chat"}[chat], Key: "SECRET"})
		r.up.Then(testkit.Stream(`{"error":{"type":"invalid_request_error","code":"bad_value","param":"top_p","message":"not for SECRET"}}`))
		_, err := r.Run(t.Context(), r.call(`{"model":"m","input":"go"}`))
		if e := wire.AsError(err); e.Param != "top_p" || e.Code != "bad_value" || e.Message != "not for [redacted]" {
			t.Errorf("chat %v: got %+v", chat, *e)
		}
	}
}
