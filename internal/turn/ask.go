package turn

import (
	"cmp"
	"context"

	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// cacheName names the turns whose contexts start alike, so that the upstream
// prepares their items once. A context that is not kept starts no later one.
func (t *turn) cacheName() string {
	if t.keep() == state.KeepNothing && t.request.Conversation == "" {
		return ""
	}
	return t.call.Tenant + cmp.Or(t.request.Conversation, t.id.Tree)
}

// ask gets one answer from the upstream, and returns the last attempt at it.
func (t *turn) ask(ctx context.Context, request upstream.Request, out *outlet) attempt {
	return t.attempt(ctx, request, out)
}
