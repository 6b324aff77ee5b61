package bench

import (
	"bufio"
	"bytes"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/apiclient"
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

func newAPIClient(header http.Header) *apiclient.Client {
	return &apiclient.Client{Transport: &http.Transport{}, MaxBody: 2 * MaxContext, Header: header, SocketHeader: header}
}

// A client sends a thread as Codex does: it keeps the whole history, and on a
// socket sends only what the server lacks.
type client struct {
	url    string
	way    *Way
	api    *apiclient.Client
	socket *apiclient.Socket // nil over HTTP

	fields  rawjson.Object
	history []rawjson.Value
	parent  string // empty when the next request must be a full upload
}

func newClient(url string, t *Thread, way *Way) *client {
	header := codexHeader.Clone()
	if !t.ReadsTools {
		header.Set("X-Codex-Exclude", "tools")
	}
	return &client{url: url, way: way, api: newAPIClient(header), fields: t.Fields, history: slices.Clone(t.Prewarm)}
}

// open makes the first socket and sends the prewarm. Over HTTP there is neither.
func (c *client) open(ctx context.Context) error {
	if !c.way.socket {
		return nil
	}
	if err := c.dial(ctx); err != nil {
		return err
	}
	_, err := c.exchange(ctx, c.request(c.history, rawjson.Field("generate", rawjson.Value("false"))), func(rawjson.Value) {})
	return err
}

func (c *client) dial(ctx context.Context) (err error) {
	c.socket, err = c.api.Dial(ctx, c.url, c.way.deflate)
	return err
}

// reconnect does what Codex does when its connection has dropped. It starts a new
// socket with a full upload, or after an outage it stays on HTTP for good. The outage
// is not waited out, because no bytes cross while it lasts.
func (c *client) reconnect(ctx context.Context, afterOutage bool) error {
	if c.way.link {
		return nil // The client's own socket is on loopback, so it has not dropped.
	}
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
		c.socket.Close()
	}
	c.api.CloseIdle()
}

// add puts a step's input in the history.
func (c *client) add(step Step) {
	if step.Replace {
		c.history = nil
	}
	c.history = append(c.history, step.Input...)
}

// ask sends the step that was last added, and returns how long its answer took. see is told of each event.
func (c *client) ask(ctx context.Context, step Step, see func(rawjson.Value)) (time.Duration, error) {
	var request rawjson.Value
	if c.socket == nil || c.parent == "" || step.Replace || step.Resend {
		request = c.request(c.history)
	} else {
		request = c.request(step.Input, rawjson.Text("previous_response_id", c.parent))
	}
	began := time.Now()
	output, err := c.exchange(ctx, request, see)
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
func (c *client) exchange(ctx context.Context, request rawjson.Value, see func(rawjson.Value)) ([]rawjson.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ask := c.overHTTP
	if c.socket != nil {
		ask = c.overSocket
	}
	last, err := ask(ctx, request, see)
	if err != nil {
		return nil, err
	}
	if last.Get("type").Str() != "response.completed" {
		return nil, failure.Read(0, last)
	}
	c.parent = last.Get("response", "id").Str()
	return slices.Collect(rawjson.Value(bytes.Clone(last.Get("response", "output"))).Elements()), nil
}

func (c *client) overSocket(ctx context.Context, request rawjson.Value, see func(rawjson.Value)) (last rawjson.Value, err error) {
	err = c.socket.Send(ctx, request)
	for err == nil && !wire.IsTerminal(last) {
		last, err = c.socket.Next(ctx)
		see(last)
	}
	return last, err
}

func (c *client) overHTTP(ctx context.Context, request rawjson.Value, see func(rawjson.Value)) (last rawjson.Value, _ error) {
	stream, err := c.api.Send(ctx, http.MethodPost, c.url, request)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, 2*MaxContext)
	for lines.Scan() {
		if data, isEvent := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); isEvent {
			last = append(last[:0], data...)
			see(last)
		}
	}
	return last, lines.Err()
}
