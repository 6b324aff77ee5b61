package upstream

import (
	"context"
	"io"
	"net/http"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// Item is one item of a context.
type Item struct {
	JSON       []byte
	UpstreamID string // the id that the upstream gave it, if it made it
}

// Request is one model call.
type Request struct {
	// Fields is a JSON object with the fields of a Responses request: all but
	// input, stream and store, and none that needs state.
	Fields []byte
	// Context is the whole input. Its bytes are sent from where they are, and
	// must be valid JSON that never changes.
	Context []Item
	// Thread, if set, names a series of calls whose contexts start with the same
	// items, so that each of those is prepared only once.
	Thread string
	// Header is the client's. Its key and Codex's own headers are passed on.
	Header http.Header
}

// Call sends a request, and returns when the upstream has accepted it. Ending
// ctx ends the call. An error's text is fit for the client.
func (c *Client) Call(ctx context.Context, r Request) (*Stream, error) {
	header, err := c.header(r.Header)
	if err != nil {
		return nil, err
	}
	fields := moveSocketMetadata(rawjson.Value(r.Fields).Object(), header)
	body, tools, err := c.lowerer.Lower(r.Thread, fields, len(r.Context), func(i int) lower.Item {
		return lower.Item{JSON: r.Context[i].JSON, UpstreamID: r.Context[i].UpstreamID}
	})
	if err != nil {
		return nil, err
	}
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "text/event-stream")
	path := "responses"
	if c.opts.Chat {
		path = "chat/completions"
	}
	x, err := c.exchange(ctx, http.MethodPost, path, header, body)
	if err != nil {
		return nil, err
	}
	if x.reply.StatusCode/100 != 2 {
		defer x.close()
		return nil, c.hint(c.refusal(x))
	}
	return c.newStream(x, body.Len(), tools), nil
}

// Models returns the upstream's list of models as JSON, or an empty list if it has none.
func (c *Client) Models(ctx context.Context, clientHeader http.Header) ([]byte, error) {
	const maxList = 16 << 20
	header, err := c.header(clientHeader)
	if err != nil {
		return nil, err
	}
	x, err := c.exchange(ctx, http.MethodGet, "models", header, nil)
	if err != nil {
		return nil, err
	}
	defer x.close()
	empty := []byte(`{"object":"list","data":[]}`)
	switch status := x.reply.StatusCode; {
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented:
		return empty, nil
	case status/100 != 2:
		return nil, c.refusal(x)
	}
	list, err := io.ReadAll(io.LimitReader(x, maxList))
	switch {
	case err != nil:
		return nil, c.broken(x, err)
	case rawjson.IsObject(list):
		return list, nil
	case rawjson.Value(list).Kind() == '[' && rawjson.Valid(list):
		return rawjson.Object{rawjson.Text("object", "list"), rawjson.Field("data", list)}.Raw(), nil
	}
	return empty, nil
}
