package testkit

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Client talks to a server as one user, with raw JSON.
type Client struct {
	URL    string // the base URL, without /v1
	Header http.Header
	HTTP   *http.Client
	Plain  bool            // do not offer deflate
	Conn   *websocket.Conn // opened by the first Send

	t testing.TB
}

// NewClient returns a client with a key.
func NewClient(t testing.TB, url, key string) *Client {
	c := &Client{URL: url, Header: http.Header{"Authorization": {"Bearer " + key}}, HTTP: &http.Client{Transport: &http.Transport{}}, t: t}
	t.Cleanup(func() {
		c.Close()
		c.HTTP.CloseIdleConnections()
	})
	return c
}

// Dial opens the socket, and returns the status of the handshake, or 0.
func (c *Client) Dial() int {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	options := &websocket.DialOptions{HTTPClient: c.HTTP, HTTPHeader: c.Header}
	if !c.Plain {
		options.CompressionMode = websocket.CompressionContextTakeover
	}
	conn, reply, _ := websocket.Dial(ctx, c.URL+"/v1/responses", options) //nolint:bodyclose // Dial does
	if c.Conn = conn; conn != nil {
		conn.SetReadLimit(-1)
	}
	if reply == nil {
		return 0
	}
	return reply.StatusCode
}

// Close drops the socket.
func (c *Client) Close() {
	if c.Conn != nil {
		_ = c.Conn.CloseNow() // the server may have been first
		c.Conn = nil
	}
}

// SendRaw writes one message. A failure shows in what is read next.
func (c *Client) SendRaw(frame string) {
	if c.Conn != nil || c.Dial() == http.StatusSwitchingProtocols {
		ctx, cancel := context.WithTimeout(context.Background(), Patience)
		defer cancel()
		_ = c.Conn.Write(ctx, websocket.MessageText, []byte(frame))
	}
}

// Send writes a response.create with a model and these further members.
func (c *Client) Send(format string, args ...any) {
	c.SendRaw(`{"type":"response.create","model":"m",` + fmt.Sprintf(format, args...) + `}`)
}

// Next reads one event. A closed socket gives the type "closed", and its code.
func (c *Client) Next() rawjson.Value {
	if c.Conn == nil {
		return rawjson.Value(`{"type":"closed"}`)
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	_, event, err := c.Conn.Read(ctx)
	if err != nil {
		return fmt.Appendf(nil, `{"type":"closed","code":%d,"why":%s}`, websocket.CloseStatus(err), rawjson.Quote(err.Error()))
	}
	return event
}

// Read reads to the end of a turn.
func (c *Client) Read() Turn { return c.ReadUntil("") }

// ReadUntil reads to an event of a type, or to the end of the turn.
func (c *Client) ReadUntil(eventType string) (turn Turn) {
	for {
		turn = append(turn, c.Next())
		if last := turn.Last().Get("type").Str(); turn.Status() != "" || last == "closed" || last == eventType {
			return turn
		}
	}
}

// Ask runs a turn on the socket.
func (c *Client) Ask(format string, args ...any) Turn {
	c.Send(format, args...)
	return c.Read()
}

// Must runs a turn on the socket that has to complete, well formed.
func (c *Client) Must(format string, args ...any) Turn {
	c.t.Helper()
	turn := c.Ask(format, args...)
	if err := turn.Check(false); err != nil || turn.Status() != wire.Completed {
		c.t.Fatalf("the turn ended with %.500s (%v)", turn.Last(), err)
	}
	return turn
}

// HTTPReply is the answer to an HTTP request.
type HTTPReply struct {
	Status int
	Header http.Header
	Body   rawjson.Value
}

// Do makes an HTTP request.
func (c *Client) Do(method, path, body string) HTTPReply {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, strings.NewReader(body))
	Must(c.t, err)
	request.Header, request.Host = c.Header, c.Header.Get("Host")
	reply, err := c.HTTP.Do(request)
	Must(c.t, err)
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	Must(c.t, err)
	return HTTPReply{reply.StatusCode, reply.Header, content}
}

// Turn reads the reply as SSE. An error status becomes an error frame.
func (r HTTPReply) Turn() (turn Turn) {
	if r.Status != http.StatusOK {
		return Turn{fmt.Appendf(nil, `{"type":"error","status":%d,"error":%s}`, r.Status, r.Body.Get("error"))}
	}
	for line := range bytes.Lines(r.Body) {
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
			turn = append(turn, bytes.TrimSpace(data))
		}
	}
	return turn
}
