package turn

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/turn/fit"
	"github.com/statefuld/statefuld/internal/turn/outlet"
	"github.com/statefuld/statefuld/internal/wire"
)

// newPrompt works out what the model reads of the turn's context.
func (t *turn) newPrompt() (*fit.Prompt, error) {
	model := t.request.Fields.Get("model").Str()
	return t.fitted.NewPrompt(fit.Request{
		Tenant: t.call.Tenant, ID: t.id, Parent: t.request.Parent, Fields: t.request.Fields, Context: t.context, Store: t.Store,
		IsOurs: func(field string) bool { return t.Upstream.Internal().Refuses(t.call.Tenant, model, field) },
	})
}

// The methods below make a turn a [fit.Turn].

func (t *turn) Ask(ctx context.Context, tailor fit.Tailor) fit.Reply {
	earlier := len(t.attempts)
	reply := t.ask(ctx, t.upstreamRequest(t.prompt.Fields, t.prompt.Items, t.upstreamThread(t.keptTree())), tailor, t.out).reply()
	// The overflow that a plan reports need not be that of the last model that it tried.
	gaveOverflow := func(a attempt) bool {
		f := a.overflow()
		return f != nil && reply.Overflow != nil && f.Message == reply.Overflow.Message
	}
	if i := slices.IndexFunc(t.attempts[earlier:], gaveOverflow); i >= 0 {
		reply.Route = t.attempts[earlier+i].route
	}
	return reply
}

func (t *turn) AskAside(ctx context.Context, fields rawjson.Object, items []wire.Item) fit.Reply {
	return t.ask(ctx, t.upstreamRequest(fields, items, ""), nil, outlet.New(delta.Options{MaxOutput: t.MaxSize}, nil)).reply()
}

func (t *turn) Restart()             { t.out.Restart() }
func (t *turn) LeadWith(item []byte) { t.out.LeadWith(item) }
func (t *turn) TokensSpent() int     { return t.usage().Total() }

func (a attempt) reply() fit.Reply {
	return fit.Reply{Ending: a.Ending, Usage: a.usage, Err: a.err, Overflow: a.overflow(), Route: a.route}
}

// overflow returns the attempt's failure if that is a refusal of the request's size, and
// another call can take its place.
func (a attempt) overflow() *failure.Upstream {
	f, upstreamFailed := errors.AsType[*failure.Upstream](a.err)
	if upstreamFailed && !a.shown && (f.Kind == failure.Overflow || f.Status == http.StatusRequestEntityTooLarge) {
		return f
	}
	return nil
}
