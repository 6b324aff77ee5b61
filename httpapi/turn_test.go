package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

func TestToolLoop(t *testing.T) {
	eachStore(t, func(t *testing.T, a, b *rig) {
		c := a.client()
		warm := c.Must(`"store":false,"generate":false,"instructions":"OLD","input":[{"role":"developer","content":"rules"}]`)
		a.up.Then(testkit.Stream(testkit.Events(testkit.Call("c", "shell", "{}"))...))
		call := c.Must(`"store":false,"previous_response_id":%q,"input":"go"`, warm.ID())
		before := a.up.Last().Body.Get("input")

		orphan := c.Ask(`"store":false,"previous_response_id":%q,"input":[%s]`, call.ID(), testkit.Output("other", "x"))
		if orphan.Error().Get("param").Str() != "input[0].call_id" || a.up.Last().N != 1 {
			t.Errorf("an output with no call got %s, after %d calls", orphan, a.up.Last().N)
		}
		b.client().Must(`"store":false,"previous_response_id":%q,"input":[%s]`, call.ID(), testkit.Output("c", "files"))
		a.up.WantContext(t, "developer: rules", "user: go", "call c: shell {}", "output c: files")
		if sent := string(a.up.Last().Body); !strings.Contains(sent, string(before[:len(before)-1])) || !strings.Contains(sent, `"id":"up_0"`) || strings.Contains(sent, "OLD") {
			t.Errorf("after %s, the upstream got %s", before, sent)
		}
	})
}

func TestWhatIsForCodexAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{})
	r.up.Always(testkit.Stream(testkit.WithoutDeltas(`{"type":"message","content":[{"type":"refusal","refusal":"no"}]}`)...))
	for originator, want := range map[string]string{"": `400 "" 1`, "my_editor": `404 "no" 0`} {
		c := r.client()
		if originator != "" {
			c.Header.Set("Originator", originator)
			c.Header.Set("X-Codex-Exclude", "tools,usage.attribution")
		}
		lost, turn := c.Ask(`"previous_response_id":"resp_x"`), c.Must(`"store":false,"input":"go","tools":[{"type":"function","name":"TOOL"}]`)
		if got := fmt.Sprintf("%s %q %d", lost.Last().Get("status"), turn.Text(), strings.Count(string(turn.Last()), "TOOL")); got != want {
			t.Errorf("originator %q: got %s, want %s", originator, got, want)
		}
	}
}

func TestCallsAreRaised(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{upstream: upstream.Options{Profile: "plain"}})
	r.up.Always(testkit.Stream(testkit.Events(
		testkit.Call("a", "goals__get", `{"a": 1}`), testkit.Call("b", "patch", `{"input": "x y"}`), testkit.Call("c", "tool_search", `{"query": "q"}`))...))
	c := r.client()
	for range 2 {
		turn := c.Must(`"input":"go","tools":[{"type":"web_search"},{"type":"custom","name":"patch"},{"type":"tool_search","execution":"client"},` +
			`{"type":"namespace","name":"goals","tools":[{"type":"function","name":"get"}]}]`)
		for i, want := range []string{
			`"call_id":"a","name":"get","arguments":"{\"a\": 1}","namespace":"goals"`,
			`"type":"custom_tool_call","status":"completed","call_id":"b","name":"patch","input":"x y"`,
			`"type":"tool_search_call","status":"completed","call_id":"c","arguments":{"query": "q"},"execution":"client"`,
		} {
			if item := turn.Items()[i]; !strings.Contains(string(item), want) {
				t.Errorf("%s lacks %s", item, want)
			}
		}
	}
	if n := strings.Count(r.log.String(), "web_search"); n != 1 {
		t.Errorf("the dropped tool was logged %d times", n)
	}
}

func TestKeepalives(t *testing.T) {
	t.Parallel()
	r, resume := newRig(t, config{Options: Options{Keepalive: 20 * time.Millisecond}}), make(chan struct{})
	r.up.Then(func(w http.ResponseWriter, request testkit.Request) {
		<-resume
		testkit.Refuse(http.StatusTooManyRequests, "slow down")(w, request)
	})
	c := r.client()
	c.Send(`"input":"go"`)
	turn := append(c.ReadUntil("keepalive"), c.ReadUntil("keepalive")...)
	close(resume)
	turn = append(turn, c.Read()...)
	if err := turn.Check(false); err != nil || !strings.Contains(turn.Error().Get("message").Str(), "try again in 3s") {
		t.Errorf("%v in %s", err, turn)
	}
}

func TestInterruptAndHangUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{})
	events := testkit.Events(testkit.Assistant("kept"), testkit.Assistant("half way"))
	r.up.Then(func(w http.ResponseWriter, request testkit.Request) {
		testkit.Stream(events[:6]...)(w, request)
		<-request.Context().Done()
	}, testkit.Paused("never ends", nil))
	c := r.client()
	c.Send(`"store":false,"input":"go"`)
	turn := append(c.ReadUntil("response.output_item.done"), c.ReadUntil("response.output_text.delta")...)
	interrupt := fmt.Sprintf(`{"type":"response.interrupt","response_id":%s}`, turn[0].Get("response", "id"))
	c.SendRaw(interrupt)
	turn = append(turn, c.Read()...)
	testkit.Must(t, turn.Check(false))

	c.SendRaw(interrupt) // late, and of no consequence
	c.Send(`"store":false,"previous_response_id":%q,"input":"instead"`, turn.ID())
	c.ReadUntil("response.output_text.delta")
	r.up.WantContext(t, "user: go", "assistant: kept", "user: instead")
	c.Close()
	testkit.Eventually(t, "the upstream call ends", func() bool { return r.up.Last().Context().Err() != nil })
}

func TestFailureWithoutAStreamIsAStatus(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{Options: Options{MaxRequestSize: 4000}})
	r.up.Then(testkit.Stream(testkit.Events(testkit.Assistant("cut off"))[:3]...), testkit.Stream(`{"error":"prompt is too long"}`), testkit.Say(strings.Repeat("x", 5000)))
	for _, want := range []string{"502 upstream_stream_cut", "400 context_length_exceeded", "502 response_too_large"} {
		reply := r.client().Do(http.MethodPost, "/responses", `{"model":"m","input":"go"}`)
		if got := fmt.Sprint(reply.Status, " ", reply.Body.Get("error", "code").Str()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	c, half := r.client(), strings.Repeat("x", 2500)
	if turn := c.Ask(`"previous_response_id":%q,"input":%q`, c.Must(`"input":%q`, half).ID(), half); turn.Status() != wire.Failed || turn.Code() != wire.CodeOverflow {
		t.Errorf("a context past the limit got %s", turn.Last())
	}
}

func TestResponseIsNotCompletedUnlessStored(t *testing.T) {
	t.Parallel()
	redis, resume := testkit.NewRedis(t), make(chan struct{})
	r := newRig(t, config{store: redis.URL})
	r.up.Then(testkit.Paused("all of it", resume))
	c := r.client()
	c.Send(`"input":"go"`)
	turn := c.ReadUntil("response.output_text.delta")
	redis.Kill()
	close(resume)
	if turn = append(turn, c.Read()...); turn.Check(false) != nil || turn.Code() != "store_unavailable" {
		t.Errorf("got %s", turn.Last())
	}
	if ready, alive := c.Do(http.MethodGet, "/readyz", ""), c.Do(http.MethodGet, "/healthz", ""); ready.Status != 503 || alive.Status != 200 {
		t.Errorf("/readyz is %d and /healthz %d", ready.Status, alive.Status)
	}
}

func TestShutdownFailsWhatOutlastsIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{})
	r.up.Always(testkit.Paused("never ends", nil))
	c := r.client()
	background := c.Do(http.MethodPost, "/responses", `{"model":"m","input":"go","background":true}`).Body.Get("id").Str()
	c.Send(`"input":"go"`)
	turn := c.ReadUntil("response.output_text.delta")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if r.Shutdown(ctx) == nil {
		t.Error("Shutdown did not say that it cut turns short")
	}
	if turn = append(turn, c.Read()...); turn.Check(false) != nil || turn.Code() != "server_shutting_down" {
		t.Errorf("got %s", turn.Last())
	}
	stored, err := r.store.Get(t.Context(), tenantOf(Key{Secret: "sk-one"}).tenant, background)
	if err != nil || !strings.Contains(string(stored.Response), "server_shutting_down") || c.Do(http.MethodGet, "/readyz", "").Status != 503 {
		t.Errorf("the background run is %+v (%v)", stored, err)
	}
}

func TestLogAndMetrics(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{upstream: upstream.Options{NoAutoAdapt: true}, Options: Options{Keys: []Key{{Name: "team \"a\"\n", Secret: "sk-one"}}}})
	r.up.Then(testkit.Stream(testkit.WithoutDeltas(testkit.Assistant("PRIVATE"))...), testkit.Refuse(400, "cannot read PRIVATE"))
	c := r.client()
	c.Ask(`"previous_response_id":%q,"input":"PRIVATE"`, c.Must(`"input":"PRIVATE"`).ID())
	c.Do(http.MethodPost, "/responses", "PRIVATE")

	log, metrics := r.log.String(), string(c.Do(http.MethodGet, "/metrics", "").Body)
	if strings.Count(log, "\n") != 3 || strings.Contains(log, "PRIVATE") || strings.Contains(log, "sk-one") || !strings.Contains(log, "missing_deltas") {
		t.Errorf("the log is\n%s", log)
	}
	for _, want := range []string{
		`turns_total{mode="full",outcome="completed",transport="websocket"} 1`, `turns_total{mode="incremental",outcome="failed",transport="websocket"} 1`,
		`turns_total{mode="full",outcome="refused",transport="http"} 1`, `client_received_bytes_total{transport="http"} 7`,
		`repairs_total{repair="missing_deltas"} 1`, `tokens_total{key="team \"a\"\n",kind="input"} 11`, `context_loads_total{cache="hit"} 1`,
		`open_sockets 1`, `store_duration_seconds_count{operation="save"} 1`, `upstream_duration_seconds_count{until="status"} 2`,
	} {
		if !strings.Contains(metrics, "statefuld_"+want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
}
