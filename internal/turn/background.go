package turn

import (
	"context"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/resource"
	"github.com/statefuld/statefuld/internal/wire"
)

// runInBackground starts a turn that outlives its request. Its events go to the
// run's log, which the request that started it follows like any other.
func (t *turn) runInBackground(ctx context.Context) (rawjson.Value, error) {
	if err := t.checkSize(); err != nil {
		return nil, t.refuse(err)
	}
	tenant, send := t.tenant(), t.call.Send
	queued := t.response(rawjson.Marshal(wire.Outcome{Status: wire.Queued}), nil)
	started := make(chan error, 1)
	err := t.Detach(func(ctx context.Context) {
		ctx, err := t.start(ctx)
		if started <- err; err == nil {
			_, _ = t.answer(ctx) // No client waits for this. The outcome is in the store.
		}
	})
	if err == nil {
		err = <-started
	}
	switch {
	case err != nil:
		return nil, t.refuse(resource.Explain(err, "", ""))
	case t.streaming:
		return nil, tenant.Follow(ctx, queued, -1, send)
	}
	return queued, nil
}

// start makes the run known to every replica.
func (t *turn) start(ctx context.Context) (context.Context, error) {
	t.out.started = true
	t.out.deliver = func(events [][]byte) error { return t.draft.Log(ctx, events) }
	return t.draft.Start(ctx, t.record(rawjson.Marshal(wire.Outcome{Status: wire.InProgress})), t.out.stream.Push())
}
