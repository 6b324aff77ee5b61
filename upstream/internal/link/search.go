package link

import (
	"context"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// Search passes the body of a standalone search to the far side, and returns its reply.
func (l *link) Search(ctx context.Context, heads *endpoint.Heads, request rawjson.Value) ([]byte, error) {
	var body rawjson.Body
	body.Raw(request)
	return l.endpoint.Post(ctx, "/alpha/search", heads, new(body.Freeze()))
}
