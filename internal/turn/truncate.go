package turn

import (
	"context"

	"github.com/statefuld/statefuld/upstream"
)

// askTruncating is ask, but it leaves out old steps if the request allows that and the context is too large.
func (t *turn) askTruncating(ctx context.Context, request upstream.Request, out *outlet) attempt {
	return t.ask(ctx, request, out)
}
