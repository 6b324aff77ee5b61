package bench

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// requestTimeout is far more than any request on loopback takes.
const requestTimeout = 2 * time.Minute

// codexHeader is about the size of the headers that Codex sends.
var codexHeader = http.Header{
	"Authorization": {"Bearer bench"}, "Originator": {"statefuld_bench"}, "X-Codex-Turn-Metadata": {strings.Repeat("m", 1100)},
}

// A client sends a thread as Codex does: it keeps the whole history, and on a
// socket sends only what the server lacks.
type client struct {
	url      string
	way      *Way
	http     http.Client
	socket   *websocket.Conn // nil over HTTP
	deflater *deflater       // nil without deflate

	fields  rawjson.Object
	history []rawjson.Value
	parent  string // empty when the next request must be a full upload
}

func newClient(url string, t *Thread, way *Way) *client {
	c := &client{url: url, way: way, fields: t.Fields, history: slices.Clone(t.Prewarm)}
	c.http.Transport = &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if way.deflate {
			c.deflater = newDeflater(conn)
		}
		return conn, err
	}}
	return c
}

// open makes the first socket and sends the prewarm. Over HTTP there is neither.
func (c *client) open(ctx context.Context) error {
	if !c.way.socket {
		return nil
	}
	if err := c.dial(ctx); err != nil {
		return err
	}
	_, err := c.exchange(ctx, c.request(c.history, rawjson.Field("generate", rawjson.Value("false"))))
	return err
}

func (c *client) dial(ctx context.Context) error {
	options := &websocket.DialOptions{HTTPClient: &c.http, HTTPHeader: codexHeader}
	if c.way.deflate {
		options.CompressionMode = websocket.CompressionContextTakeover
	}
	socket, _, err := websocket.Dial(ctx, c.url, options) //nolint:bodyclose // Dial closes the body.
	if err != nil {
		return err
	}
	socket.SetReadLimit(2 * MaxContext)
	c.socket = socket
	return nil
}

// reconnect does what Codex does when its connection has dropped. It starts a new
// socket with a full upload, or after an outage it stays on HTTP for good.
func (c *client) reconnect(ctx context.Context, afterOutage bool) error {
	staysOnSocket := c.socket != nil && !afterOutage
	c.close()
	c.socket, c.parent = nil, ""
	if !staysOnSocket {
		return nil
	}
	return c.dial(ctx)
}

// changeEffort changes a setting, after which Codex uploads in full.
func (c *client) changeEffort() {
	c.fields = c.fields.With(rawjson.Field("reasoning", rawjson.Object{rawjson.Text("effort", "high")}.Raw()))
	c.parent = ""
}

func (c *client) close() {
	if c.socket != nil {
		_ = c.socket.CloseNow() // Codex also closes without a handshake.
	}
	c.http.CloseIdleConnections()
}

// take sends one step, and returns how long its answer took.
func (c *client) take(ctx context.Context, step Step) (time.Duration, error) {
	if step.Replace {
		c.history = nil
	}
	c.history = append(c.history, step.Input...)
	var request rawjson.Value
	if c.socket == nil || c.parent == "" || step.Replace || step.Resend {
		request = c.request(c.history)
	} else {
		request = c.request(step.Input, rawjson.Text("previous_response_id", c.parent))
	}
	began := time.Now()
	output, err := c.exchange(ctx, request)
	c.history = append(c.history, output...)
	return time.Since(began), err
}

func (c *client) request(input []rawjson.Value, more ...rawjson.Member) rawjson.Value {
	if c.socket != nil {
		more = append(more, rawjson.Text("type", "response.create"))
	}
	return c.fields.With(more...).With(rawjson.Field("input", rawjson.Array(input...))).Raw()
}

// exchange sends a request, and returns the items of its answer.
func (c *client) exchange(ctx context.Context, request rawjson.Value) ([]rawjson.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ask := c.overHTTP
	if c.socket != nil {
		ask = c.overSocket
	}
	last, err := ask(ctx, request)
	if err != nil {
		return nil, err
	}
	if last.Get("type").Str() != "response.completed" {
		return nil, failure.Read(0, last)
	}
	c.parent = last.Get("response", "id").Str()
	return slices.Collect(rawjson.Value(bytes.Clone(last.Get("response", "output"))).Elements()), nil
}

func (c *client) overSocket(ctx context.Context, request rawjson.Value) (last rawjson.Value, err error) {
	if c.deflater != nil {
		err = c.deflater.write(request)
	} else {
		err = c.socket.Write(ctx, websocket.MessageText, request)
	}
	for err == nil && !wire.IsTerminal(last) {
		_, last, err = c.socket.Read(ctx)
	}
	return last, err
}

func (c *client) overHTTP(ctx context.Context, request rawjson.Value) (last rawjson.Value, err error) {
	stream, err := post(ctx, &c.http, c.url, request)
	if at := bytes.LastIndex(stream, []byte("\ndata: ")); at >= 0 {
		return stream[at+len("\ndata: "):], err
	}
	return stream, err // With no event in it, the reply is the body of an error.
}

func post(ctx context.Context, client *http.Client, url string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = codexHeader
	reply, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	return io.ReadAll(io.LimitReader(reply.Body, 2*MaxContext))
}
