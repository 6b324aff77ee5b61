package turn

import (
	"context"
	"errors"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A turn meets steering twice. Its own response can be steered, and is then a target (steer_target.go).
// And its parent may be a target that has input queued, which the turn claims and adds to its own.

var errSteered = errors.New("steered by the client")

func endedFor(reason string) wire.Outcome {
	return wire.Outcome{Status: wire.Incomplete, IncompleteDetails: &wire.IncompleteDetails{Reason: reason}}
}

// allowSteering makes the response a target, until stop is called. Over a link, that is the near side's job.
func (t *turn) allowSteering(ctx context.Context) (_ context.Context, stop func()) {
	if t.call.Socket == nil || wire.IsOverLink(t.call.Header) {
		return ctx, func() {}
	}
	steerable, cancel := context.WithCancelCause(ctx)
	t.target = &target{id: t.draft.ID(), send: t.call.Send, out: t.out, cancel: cancel, settled: make(chan struct{})}
	switch {
	case t.request.Conversation != "":
		t.target.unsupported = "A response in a conversation"
	case t.compacting || t.policy.Summary || t.isPrewarm():
		t.target.unsupported = "A compaction or a prewarm"
	}
	t.call.Socket.targets.add(t.target)
	return steerable, func() {
		t.target.beginSaving(ctx.Err() != nil)
		cancel(nil)
	}
}

// addSteeredInput adds what is queued for the parent. It goes after the request's
// tool outputs, since most models refuse a message between a call and its output.
func (t *turn) addSteeredInput() {
	if t.claimed == nil && t.call.Socket != nil {
		t.claimed = t.call.Socket.targets.find(t.request.Parent).claim()
	}
	if t.claimed == nil {
		return
	}
	if queued := t.claimed.queuedInput(); len(queued) > 0 {
		at := 0
		for i, item := range t.input {
			if h := wire.HeaderOf(item.JSON); h.IsOutput() || h.Type == wire.ApprovalResponse {
				at = i + 1
			}
		}
		t.input = slices.Insert(t.input, at, queued...)
	}
}

// runSuccessors follows a socket's turn that has ended with a successor, for as long as steers ask for one.
func (t *turn) runSuccessors(ctx context.Context) {
	if t.claimed != nil {
		t.claimed.release(t.saved != nil)
	}
	for last := t; last.settleTarget(); {
		next := last.newSuccessor()
		err := next.survive(func() error {
			_, err := next.run(ctx)
			return err
		})
		switch {
		case next.saved != nil:
			next.claimed.release(true)
		case err != nil: // An error frame would be taken for the answer to the client's next request.
			next.claimed.abandon(wire.AsError(err).Message)
		default:
			next.claimed.abandon("The response that was to continue with this input has failed.")
		}
		last = next
	}
}

// settleTarget decides what becomes of the response's steers, and reports whether a successor is to take them now.
func (t *turn) settleTarget() bool {
	if t.target == nil {
		return false
	}
	defer t.call.Socket.targets.noteEnded(t.target)
	if t.saved == nil {
		return t.target.settle(wire.Failed, nil)
	}
	var required []rawjson.Value
	for _, item := range t.saved.Output {
		if isForClient(item.JSON) {
			required = append(required, wire.RequiredInput(item.JSON))
		}
	}
	return t.target.settle(t.saved.Status, required)
}

// newSuccessor returns a turn with this one's settings, whose only input is what was queued.
func (t *turn) newSuccessor() *turn {
	call := t.call
	call.Received = 0
	call.Body = t.request.Fields.With(rawjson.Text("previous_response_id", t.target.id), rawjson.Field("store", rawjson.Marshal(t.request.Store))).Raw()
	next := t.newTurn(call)
	next.claimed = t.target
	return next
}
