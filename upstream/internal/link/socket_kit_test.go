package link

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"go.uber.org/goleak"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
	"github.com/statefuld/statefuld/ws"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const secret = "sk-very-secret"

// quick is for the tests that wait for a link to be found dead, or not.
var quick = timing{dial: 5 * time.Second, pingAfter: 100 * time.Millisecond, deadAfter: 800 * time.Millisecond, idleLife: time.Minute}

func poolFor(t *testing.T, base string) *socketPool {
	t.Helper()
	parsed, err := baseurl.Parse(base)
	must(t, err)
	var drains sync.WaitGroup
	e := endpoint.New(endpoint.Config{Base: parsed, IdleTimeout: 20 * time.Second, MaxEventSize: 8 << 20, Drains: &drains, Keys: []string{secret}})
	p := newSocketPool(e)
	t.Cleanup(func() {
		p.Close()
		drains.Wait()
		e.CloseIdle()
	})
	return p
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// foreign is an upstream that is no statefuld. It never pings.
func foreign(mode websocket.CompressionMode, talk func(context.Context, *websocket.Conn)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{CompressionMode: mode})
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		conn.SetReadLimit(-1)
		talk(r.Context(), conn)
	}
}

func plain(talk func(context.Context, *websocket.Conn)) http.HandlerFunc {
	return foreign(websocket.CompressionDisabled, talk)
}

// echo sends back text messages, and hangs up on any other.
func echo(ctx context.Context, conn *websocket.Conn) {
	for {
		kind, message, err := conn.Read(ctx)
		if err != nil || kind != websocket.MessageText || conn.Write(ctx, kind, message) != nil {
			return
		}
	}
}

// farSide is a statefuld's socket that sends back each request.
func farSide(w http.ResponseWriter, r *http.Request) {
	ws.Serve(w, r, ws.Options{Create: func(_ context.Context, r ws.Request) error { return r.Send([][]byte{r.Frame}) }})
}

// releasedFarSide is a farSide that knows only the first version of the subprotocol.
func releasedFarSide(w http.ResponseWriter, r *http.Request) {
	r.Header.Set("Sec-WebSocket-Protocol", "statefuld.zstd.v1")
	farSide(w, r)
}

// request returns a message with size letters that compress badly.
func request(seed uint64, size int) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	random, text := rand.New(rand.NewPCG(seed, 0)), make([]byte, size)
	for i := range text {
		text[i] = letters[random.IntN(len(letters))]
	}
	return `{"type":"response.create","input":"` + string(text) + `"}`
}

func get(t *testing.T, p *socketPool) *lane {
	t.Helper()
	return getFor(t, p, "", nil, 0)
}

func getFor(t *testing.T, p *socketPool, tenant string, header http.Header, prefer uint64) *lane {
	t.Helper()
	c, err := p.Get(t.Context(), tenant, header, prefer)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func wantEcho(t *testing.T, c *lane, message string) {
	t.Helper()
	must(t, c.Send(t.Context(), io.MultiReader(strings.NewReader(message[:1]), strings.NewReader(message[1:]))))
	got, err := c.Next(t.Context())
	must(t, err)
	if len(got) != 1 || string(got[0]) != message {
		t.Fatalf("sent %d bytes, and got back %.80q", len(message), bytes.Join(got, []byte("|")))
	}
}

func wantFailure(t *testing.T, err error, kind failure.Kind, words string) failure.Upstream {
	t.Helper()
	f, ok := errors.AsType[*failure.Upstream](err)
	if !ok || f.Kind != kind || !strings.Contains(f.Message, words) {
		t.Fatalf("got %#v, want a failure of kind %s that says %q", err, kind, words)
	}
	if errors.Is(err, errLost) != (kind == failure.Cut) {
		t.Errorf("%v: only a cut socket is lost", err)
	}
	if strings.Contains(f.Message, secret) || f.Cause != nil && strings.Contains(f.Cause.Error(), secret) {
		t.Errorf("the key is in %#v", f)
	}
	return *f
}

func await(t *testing.T, what string, done <-chan struct{}) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(10 * time.Second):
		t.Fatalf("waited in vain for %s", what)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
