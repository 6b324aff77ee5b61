package turn

import (
	"context"

	"github.com/statefuld/statefuld/internal/rawjson"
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
	return t.Upstream.CountTokens(ctx, t.fromCaller(upstream.Request{Fields: t.fields.Raw(), Context: t.visible, Thread: t.countedThread()}))
}

// countedThread names the thread that the request would continue, so that the
// adaptations which are remembered for that thread apply to the count.
func (t *turn) countedThread() string {
	if parent, ok := wire.ParseID(t.request.Parent); ok {
		return t.call.Tenant + parent.Tree
	}
	return t.cacheName()
}
