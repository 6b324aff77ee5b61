package ws

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/coder/websocket"
	"github.com/klauspost/compress/zstd"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/internal/wsconn"
)

// A zstdClient has agreed on the subprotocol.
type zstdClient struct {
	*testkit.Client
	t       *testing.T
	wire    bytes.Buffer
	encoder *zstd.Encoder
}

func serveZstd(t *testing.T, o Options) *zstdClient {
	c := &zstdClient{t: t}
	c.Client, _ = serve(t, o)
	c.encoder = wsconn.NewZstdWriter(&c.wire)
	conn, _, err := websocket.Dial(t.Context(), c.URL, &websocket.DialOptions{HTTPClient: c.HTTP, Subprotocols: []string{"other", "statefuld.zstd.v1"}}) //nolint:bodyclose // Dial does
	testkit.Must(t, err)
	conn.SetReadLimit(-1)
	c.Conn = conn
	if conn.Subprotocol() != "statefuld.zstd.v1" {
		t.Fatalf("the subprotocol is %q", conn.Subprotocol())
	}
	return c
}

// ask puts the lane last, where only an outline of the whole message finds it.
func (c *zstdClient) ask(input string) testkit.Turn {
	_, err := io.WriteString(c.encoder, `{"input":"`+input+`","type":"response.create","stream_id":"lane"}`)
	testkit.Must(c.t, errors.Join(err, c.encoder.Flush()))
	testkit.Must(c.t, c.Conn.Write(c.t.Context(), websocket.MessageBinary, c.wire.Next(c.wire.Len())))
	return c.Read()
}

func (c *zstdClient) wantEcho(input string) {
	c.t.Helper()
	if turn := c.ask(input); turn.Last().Get("input").Str() != input {
		c.t.Fatalf("got %.200s", turn)
	}
}

func (c *zstdClient) wantClose(status websocket.StatusCode, words string) {
	c.t.Helper()
	_, _, err := c.Conn.Read(c.t.Context())
	if websocket.CloseStatus(err) != status || !strings.Contains(err.Error(), words) {
		c.t.Errorf("got %v, want %v and %q", err, status, words)
	}
}

func TestZstdAndTextMessagesMix(t *testing.T) {
	c := serveZstd(t, Options{Create: echo})
	for _, input := range []string{"short", strings.Repeat("long ", 100_000), "short"} {
		c.wantEcho(input)
		if turn := c.Ask(`"input":"text"`); turn.Last().Get("input").Str() != "text" {
			t.Fatalf("got %s", turn)
		}
	}
}

func TestBinaryIsPlainWithoutTheSubprotocol(t *testing.T) {
	c, _ := serve(t, Options{Create: echo})
	c.Dial()
	testkit.Must(t, c.Conn.Write(t.Context(), websocket.MessageBinary, []byte(`{"type":"response.create","input":"plain"}`)))
	if turn := c.Read(); turn.Last().Get("input").Str() != "plain" || c.Conn.Subprotocol() != "" {
		t.Errorf("got %s", turn)
	}
}

func TestLimitsApplyAfterZstd(t *testing.T) {
	var isFull atomic.Bool
	c := serveZstd(t, Options{Create: echo, MaxMessageSize: 1 << 20, Meter: func(message io.Reader) (io.Reader, func()) {
		if isFull.Load() {
			message = io.MultiReader(io.LimitReader(message, 1000), iotest.ErrReader(&wire.Error{Status: http.StatusServiceUnavailable, Code: "no_room"}))
		}
		return message, func() {}
	}})
	for code, size := range map[string]int{"request_too_large": 2 << 20, "no_room": 300 << 10} {
		isFull.Store(code == "no_room")
		if turn := c.ask(strings.Repeat("x", size)); turn.Code() != code || turn.Last().Get("stream_id").Str() != "lane" {
			t.Errorf("got %.200s, want %s", turn, code)
		}
		isFull.Store(false)
		c.wantEcho("xxxxxxxx, which refers to the message that was skipped")
	}
}

func TestAZstdBombIsNotReadToItsEnd(t *testing.T) {
	c := serveZstd(t, Options{Create: echo, MaxMessageSize: 1 << 20, maxExcess: 1 << 20})
	c.wantEcho("the stream has begun")
	const runOf128KiB = "\x02\x00\x10x"
	testkit.Must(t, c.Conn.Write(t.Context(), websocket.MessageBinary, bytes.Repeat([]byte(runOf128KiB), 8192)))
	if turn := c.Read(); turn.Code() != "request_too_large" {
		t.Errorf("got %s", turn)
	}
	c.wantClose(websocket.StatusMessageTooBig, "far larger")
}

func TestADamagedZstdStreamClosesTheSocket(t *testing.T) {
	for words, message := range map[string]string{
		"magic":            `{"type":"response.create"}`,
		"window is larger": "\x28\xb5\x2f\xfd\x00\x58\x08\x00\x00x",
		"whole block":      "\x28\xb5\x2f\xfd\x00\x50\x10\x00\x00x",
	} {
		c := serveZstd(t, Options{Create: echo})
		testkit.Must(t, c.Conn.Write(t.Context(), websocket.MessageBinary, []byte(message)))
		c.wantClose(websocket.StatusInvalidFramePayloadData, words)
	}
}
