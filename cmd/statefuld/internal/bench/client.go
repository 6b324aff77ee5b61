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
	thread   *Thread
	http     http.Client
	socket   *websocket.Conn // nil over HTTP
	deflater *deflater       // nil without deflate

	history []rawjson.Value
	parent  string
}

func (c *client) open(ctx context.Context, way *Way) (err error) {
	c.history = slices.Clone(c.thread.Prewarm)
	c.http.Transport = &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if way.deflate {
			c.deflater = newDeflater(conn)
		}
		return conn, err
	}}
	if !way.socket {
		return nil
	}
	options := &websocket.DialOptions{HTTPClient: &c.http, HTTPHeader: codexHeader}
	if way.deflate {
		options.CompressionMode = websocket.CompressionContextTakeover
	}
	if c.socket, _, err = websocket.Dial(ctx, c.url, options); err != nil { //nolint:bodyclose // Dial closes the body.
		return err
	}
	c.socket.SetReadLimit(2 * MaxContext)
	_, err = c.exchange(ctx, c.request(c.history, rawjson.Field("generate", rawjson.Value("false"))))
	return err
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
	if c.socket == nil || step.Replace || step.Resend {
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
	return c.thread.Fields.With(more...).With(rawjson.Field("input", rawjson.Array(input...))).Raw()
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
