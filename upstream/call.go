package upstream

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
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
	// items, so that each of those is prepared only once. An adaptation that loses
	// something is remembered only for its thread.
	Thread string
	// Tenant is who asks. What a [Plan] learns for one tenant is never used for another.
	Tenant string
	// Header is the client's. Its key and Codex's own headers are passed on.
	Header http.Header
}

// Call sends a request, and returns when the upstream has accepted it. Ending
// ctx ends the call. An error's text is fit for the client.
func (c *Client) Call(ctx context.Context, r Request) (*Stream, error) { return c.Plan(r).Call(ctx) }

// Models returns the upstream's list of models as JSON, or an empty list if it has none.
func (c *Client) Models(ctx context.Context, clientHeader http.Header) ([]byte, error) {
	const maxList = 16 << 20
	header, err := c.header(clientHeader)
	if err != nil {
		return nil, err
	}
	list, err := c.endpoint.Get(ctx, "models", header, maxList)
	f, failed := errors.AsType[*failure.Upstream](err)
	noList := failed && slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, f.Status)
	switch {
	case err != nil && !noList:
		return nil, err
	case rawjson.IsObject(list):
		return list, nil
	case rawjson.Value(list).Kind() == '[' && rawjson.Valid(list):
		return rawjson.Object{rawjson.Text("object", "list"), rawjson.Field("data", list)}.Raw(), nil
	}
	return []byte(`{"object":"list","data":[]}`), nil
}
