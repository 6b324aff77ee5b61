package upstream

import (
	"context"
	"net/http"

	"github.com/statefuld/statefuld/internal/wire"
)

// Request is one model call.
type Request struct {
	// Fields is a JSON object with the fields of a Responses request: all but
	// input, stream and store, and none that needs state.
	Fields []byte
	// Context is the whole input. Its bytes are sent from where they are, and
	// must be valid JSON that never changes.
	Context []wire.Item
	// Thread, if set, names a series of calls whose contexts start with the same
	// items, so that each of those is prepared only once. An adaptation that loses
	// something is remembered only for its thread.
	Thread string
	// Tenant is who asks. What a [Plan] learns for one tenant is never used for another.
	Tenant string
	// Header is the client's. Its key and Codex's own headers are passed on.
	Header http.Header

	checkModel func(name string) error // see [Internal.Restrict]
}

// Call sends a request, and returns when the upstream has accepted it. Ending
// ctx ends the call. An error's text is fit for the client.
func (c *Client) Call(ctx context.Context, r Request) (*Stream, error) { return c.Plan(r).Call(ctx) }
