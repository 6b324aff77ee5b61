package ws

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
	"go.uber.org/goleak"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// serve returns a client of a server, and a channel that is closed when its socket has been served.
func serve(t *testing.T, o Options) (*testkit.Client, <-chan struct{}) {
	served := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		Serve(w, r, o)
		close(served)
	}))
	t.Cleanup(func() {
		wait(t, served, "Serve returns")
		server.Close()
	})
	return testkit.NewClient(t, server.URL, "key"), served
}

func wait(t *testing.T, c <-chan struct{}, what string) {
	t.Helper()
	select {
	case <-c:
	case <-time.After(testkit.Patience):
		t.Fatalf("gave up waiting until %s", what)
	}
}

// echo answers with the request's input.
func echo(_ context.Context, r Request) error {
	return r.Send([][]byte{fmt.Appendf(nil, `{"type":"response.completed","input":%s}`, rawjson.Value(r.Frame).Get("input"))})
}

// gated answers once the gate is closed.
func gated(gate <-chan struct{}, running *atomic.Int32) func(context.Context, Request) error {
	return func(ctx context.Context, r Request) error {
		running.Add(1)
		select {
		case <-gate:
		case <-ctx.Done():
		}
		return echo(ctx, r)
	}
}

func TestBadFramesLeaveTheSocketUsable(t *testing.T) {
	c, _ := serve(t, Options{Create: echo, MaxMessageSize: 1 << 20})
	for frame, code := range map[string]string{
		"": "invalid_json", "[]": "invalid_json", `{"type":"response.interrupt"`: "invalid_json", `{"type":"dance"}`: "invalid_value",
		`{"type":"response.create","stream_id":"no spaces"}`:               "invalid_stream_id",
		`{"type":"response.create","stream_id":7}`:                         "invalid_stream_id",
		`{"type":"response.create","input":"` + strings.Repeat("x", 8<<20): "request_too_large",
	} {
		c.SendRaw(frame)
		if turn := c.Read(); turn.Code() != code || turn.Last().Get("status").Count() != 400 {
			t.Errorf("%.60s got %s", frame, turn)
		}
	}
	c.SendRaw(`{"type":"response.steer","previous_response_id":"p","input":"left"}`)
	if e := c.Next(); e.Get("error", "code").Str() != "steering_not_supported" || e.Get("steer", "input").Str() != "left" {
		t.Errorf("a steer got %s", e)
	}
	if got := c.Ask(`"input":"fine"`).Last(); got.Get("input").Str() != "fine" || got.Get("stream_id") != nil {
		t.Errorf("got %s", got)
	}
}

func TestLanes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, running := make(chan struct{}), new(atomic.Int32)
		c, _ := serveInMemory(t, Options{Create: gated(gate, running)})
		for n := range 2 * maxNamedLanes {
			c.Send(`"stream_id":"lane%d","input":%d`, n%maxNamedLanes, n)
		}
		if turn := c.Ask(`"stream_id":"one-more"`); turn.Code() != "websocket_stream_limit_reached" || turn.Last().Get("stream_id").Str() != "one-more" {
			t.Errorf("got %s", turn)
		}
		if synctest.Wait(); running.Load() != maxRunning {
			t.Errorf("%d run at once", running.Load())
		}
		close(gate)
		answered := map[int]bool{}
		for range 2 * maxNamedLanes {
			e := c.Next()
			n := e.Get("input").Count()
			if answered[n] = true; e.Get("stream_id").Str() != fmt.Sprint("lane", n%maxNamedLanes) || !answered[n%maxNamedLanes] {
				t.Fatalf("%s is in the wrong lane, or out of order", e)
			}
		}
	})
}

func TestQueueIsBounded(t *testing.T) {
	for input, fit := range map[string]int{"": maxAccepted, strings.Repeat("x", 900_000): 2} {
		c, _ := serve(t, Options{Create: gated(nil, new(atomic.Int32)), MaxMessageSize: 1 << 20})
		for range fit {
			c.Send(`"input":%q`, input)
		}
		if turn := c.Ask(`"stream_id":"last","input":%q`, input); turn.Code() != "websocket_queue_limit_reached" || turn.Last().Get("stream_id") == nil {
			t.Errorf("after %d requests: %s", fit, turn)
		}
	}
}

func TestHangUpEndsRequests(t *testing.T) {
	running := new(atomic.Int32)
	c, served := serve(t, Options{Create: gated(nil, running)})
	c.Send(`"input":1`)
	c.Send(`"input":2`)
	testkit.Eventually(t, "the first runs", func() bool { return running.Load() == 1 })
	c.Close()
	if wait(t, served, "Serve returns"); running.Load() != 1 {
		t.Error("a waiting request was run for a client that had gone")
	}
}

func TestClientThatTakesNothingIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		event := []byte(`{"x":"` + strings.Repeat("x", 10_000) + `"}`)
		c, served := serveInMemory(t, Options{Create: func(_ context.Context, r Request) error {
			for range 1 << 20 {
				if err := r.Send([][]byte{event}); err != nil {
					return err
				}
			}
			t.Error("10 GB were taken by nobody")
			return nil
		}})
		c.Send(`"input":1`)
		time.Sleep(stallTimeout)
		wait(t, served, "the client is dropped")
	})
}

func TestDrain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, drain, running := make(chan struct{}), make(chan struct{}), new(atomic.Int32)
		busy, _ := serveInMemory(t, Options{Create: gated(gate, running), Drain: drain})
		idle, _ := serveInMemory(t, Options{Create: echo, Drain: drain})
		deaf, deafServed := serveInMemory(t, Options{Create: echo, Drain: drain})
		idle.Dial()
		deaf.Dial()
		busy.Send(`"input":1`)
		synctest.Wait()
		close(drain)
		if e := idle.Next(); e.Get("code").Count() != int(websocket.StatusServiceRestart) {
			t.Errorf("the idle socket got %s", e)
		}
		wait(t, deafServed, "a client that never reads is cut off")
		if turn := busy.Ask(`"input":2`); turn.Code() != "server_shutting_down" {
			t.Errorf("a new request got %s", turn)
		}
		close(gate)
		if answer, end := busy.Next(), busy.Next(); answer.Get("input").Count() != 1 || end.Get("code").Count() != int(websocket.StatusServiceRestart) {
			t.Errorf("the busy socket got %s and %s", answer, end)
		}
	})
}

func TestPings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := serveInMemory(t, Options{Create: echo})
		pinged := make(chan struct{})
		ping := sync.OnceFunc(func() { close(pinged) })
		conn, _, err := websocket.Dial(t.Context(), c.URL, &websocket.DialOptions{ //nolint:bodyclose // Dial does
			HTTPClient: c.HTTP, OnPingReceived: func(context.Context, []byte) bool { ping(); return true },
		})
		testkit.Must(t, err)
		c.Conn = conn
		conn.CloseRead(t.Context())
		wait(t, pinged, "a ping comes")
		testkit.Must(t, conn.Ping(t.Context()))
	})
}

func TestTakeoverMakesRepeatedToolsCheap(t *testing.T) {
	var received atomic.Int64
	c, _ := serve(t, Options{Create: echo, Received: func(n int) { received.Add(int64(n)) }})
	var tools strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&tools, "%x", i*i*7919)
	}
	c.Ask(`"input":1,"tools":%q`, tools.String())
	first := received.Load()
	if c.Ask(`"input":2,"tools":%q`, tools.String()); received.Load()-first > first/10 {
		t.Errorf("the first frame took %d bytes, and the second %d", first, received.Load()-first)
	}
}
