package turn

import (
	"context"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/resource"
	"github.com/statefuld/statefuld/internal/wire"
)

// runInBackground starts a turn that outlives its request, and returns its queued
// response. Its events go to the run's log.
func (t *turn) runInBackground() (rawjson.Value, error) {
	if err := t.checkSize(); err != nil {
		return nil, t.refuse(err)
	}
	queued := t.response(rawjson.Marshal(wire.Outcome{Status: wire.Queued}), nil)
	started := make(chan error, 1)
	err := t.call.Detach(func(ctx context.Context) { t.runDetached(ctx, started) })
	if err == nil {
		err = <-started
	}
	if err != nil {
		return nil, t.refuse(resource.Explain(err, "", ""))
	}
	return queued, nil
}

// runDetached says whether the run could start, and if so takes it to its end.
func (t *turn) runDetached(ctx context.Context, started chan<- error) {
	var running context.Context
	err := t.catch(func() (err error) {
		running, err = t.start(ctx) //nolint:fatcontext // It is set once.
		return err
	})
	started <- err
	if err != nil {
		return
	}
	// No client waits for this. The outcome is in the store.
	_ = t.survive(func() error {
		_, err := t.answer(running)
		return err
	})
}

// start makes the run known to every replica.
func (t *turn) start(ctx context.Context) (context.Context, error) {
	opening := t.out.divert(func(events [][]byte) error { return t.draft.Log(ctx, events) })
	return t.draft.Start(ctx, t.record(rawjson.Marshal(wire.Outcome{Status: wire.InProgress})), opening)
}
