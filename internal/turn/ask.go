package turn

import (
	"cmp"
	"context"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/turn/fit"
	"github.com/statefuld/statefuld/internal/turn/outlet"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// ask gets one answer from the upstream, in as many attempts as its plan finds
// worthwhile, and returns the last of them. tailor may be nil.
func (t *turn) ask(ctx context.Context, request upstream.Request, tailor fit.Tailor, out *outlet.Outlet) attempt {
	plan := t.Upstream.Plan(request)
	for {
		if tailor != nil {
			t.Upstream.Internal().Tailor(plan, func(to upstream.Recipient) (fields rawjson.Object, _ []wire.Item) {
				fields, request.Context = tailor(to) // The estimate below is of what this model reads.
				return fields, request.Context
			})
		}
		a := t.attempt(ctx, plan, out)
		if t.member.HasBudget() { // An estimate reads the whole context, and only a budget needs one.
			a.estimate = estimateUsage(ctx, request, a)
		}
		t.attempts = append(t.attempts, a)
		if a.err == nil || a.shown {
			return a
		}
		if a.err = plan.Revise(ctx, a.err); a.err != nil {
			return a
		}
	}
}

// upstreamRequest returns a request on behalf of the turn's caller.
func (t *turn) upstreamRequest(fields rawjson.Object, items []wire.Item, thread string) upstream.Request {
	request := upstream.Request{Fields: fields.Raw(), Context: items, Thread: thread, Tenant: t.call.Tenant, Header: t.call.Header}
	return t.Upstream.Internal().Restrict(request, t.member.CheckModel)
}

// upstreamThread names the turns whose contexts start alike: those of the request's
// conversation, or else those of a tree of responses. Under that name the upstream prepares
// their items once, and remembers their adaptations. With neither, it returns "".
func (t *turn) upstreamThread(tree string) string {
	name := cmp.Or(t.request.Conversation, tree)
	if name == "" {
		return ""
	}
	return t.call.Tenant + name
}

// keptTree returns the tree of the turn's response, or "" if no later turn can continue from it.
func (t *turn) keptTree() string {
	if t.keep() == state.KeepNothing {
		return ""
	}
	return t.id.Tree
}
