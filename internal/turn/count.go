package turn

import (
	"context"
	"errors"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// CountTokens answers /responses/input_tokens. It rebuilds the context as a turn
// would, and has the upstream count it. Nothing is generated, stored or reported.
func (r *Runner) CountTokens(ctx context.Context, call Call) (rawjson.Value, error) {
	request, err := wire.DecodeCountRequest(call.Body)
	if err != nil {
		return nil, err
	}
	t := r.newTurn(call)
	t.request = request
	t.choosePolicy()
	defer t.closeDraft()
	tokens, err := t.countTokens(ctx)
	if err != nil {
		return nil, err
	}
	return rawjson.Object{rawjson.Text("object", "response.input_tokens"), rawjson.Field("input_tokens", rawjson.Int(tokens))}.Raw(), nil
}

func (t *turn) countTokens(ctx context.Context) (int, error) {
	if err := t.takeCompaction(); err != nil {
		return 0, err
	}
	if err := t.rebuild(ctx); err != nil {
		return 0, err
	}
	if err := t.checkSize(); err != nil {
		return 0, err
	}
	// A count starts no tree of its own. The adaptations that are remembered for its parent's apply to it.
	parent, _ := wire.ParseID(t.request.Parent)
	request := t.upstreamRequest(&question{fields: t.prompt.fields, context: t.prompt.visible, canShorten: true})
	request.Thread, request.OnEnd = t.upstreamThread(parent.Tree), t.passLimits
	request.Hosting = tools.NewHosting(t.Hosts, t.prompt.fields.Get("tools"))
	defer request.Hosting.Close()
	tokens, err := t.Upstream.CountTokens(ctx, request)
	if !errors.Is(err, upstream.ErrUnready) {
		return tokens, err
	}
	if err := t.prompt.openForCount(ctx, request.Hosting); err != nil {
		return 0, err
	}
	return t.Upstream.CountTokens(ctx, request)
}

// openForCount learns the functions that stand for the hosted tools. It lists a server's tools, but makes no call, even an approved one.
func (p *prompt) openForCount(ctx context.Context, hosting *tools.Hosting) error {
	opening, err := hosting.Begin(hosting.Offer(p.fields, func(string) bool { return false }), hostRequest(p.fields, p.visible))
	if err != nil {
		return err
	}
	for _, j := range opening {
		if j.Item.Get("type").Str() != wire.MCPListing {
			continue
		}
		if _, err := j.Run(ctx); err != nil {
			return err
		}
	}
	hosting.Open(p.visible)
	return nil
}
