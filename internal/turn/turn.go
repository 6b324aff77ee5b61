package turn

import (
	"context"
	"errors"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/resource"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/turn/fit"
	"github.com/statefuld/statefuld/internal/turn/outlet"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
)

// A turn is one request on its way: prepare, admit, generate, save, finish.
// One goroutine has it at a time.
type turn struct {
	*Runner
	call   Call
	member team.Member
	began  time.Time

	// decode sets these. A request that is not valid stays nearly empty, and is never nil.
	request    *wire.Request
	streaming  bool
	compacting bool // the request asks for a summary, and not for an answer

	// rebuild sets these.
	draft   *state.Draft
	id      wire.ID
	input   []wire.Item
	context []wire.Item // the draft's, and then the input
	prompt  *fit.Prompt

	// openStream sets these.
	identity, settings rawjson.Value // the parts of the response that do not come from the model
	out                *outlet.Outlet

	releaseSlot func() // nil until the turn has a place among its key's running turns
	draftClosed bool

	attempts  []attempt
	farLimits []byte // what a link has said of the budget on its far side
	facts     facts
}

func (r *Runner) newTurn(call Call) *turn {
	return &turn{
		Runner: r, call: call, member: r.Team.Member(call.Tenant, call.KeyName), began: time.Now(),
		request: &wire.Request{Generate: true}, streaming: call.Socket != nil,
	}
}

// run takes a turn from its request to its end. It returns what [Runner.Run] does.
func (t *turn) run(ctx context.Context) (rawjson.Value, error) {
	if err := t.catch(func() error { return t.prepare(ctx) }); err != nil {
		return nil, t.refuse(err)
	}
	if err := t.admit(ctx); err != nil {
		return nil, t.refuse(err)
	}
	if t.request.Background {
		return t.runInBackground()
	}
	if t.call.Socket != nil {
		var unregister func()
		ctx, unregister = t.call.Socket.register(ctx, t.draft.ID())
		defer unregister()
	}
	return t.answer(ctx)
}

// answer generates and finishes a prepared turn.
func (t *turn) answer(ctx context.Context) (rawjson.Value, error) {
	stop := t.out.KeepAlive(t.Keepalive, t.catch)
	err := t.catch(func() error { return t.generate(ctx) })
	stop()
	if errors.Is(err, errInterrupted) {
		t.out.Interrupt()
		err = nil
	}
	t.out.SetUsage(rawjson.Marshal(t.usage()))
	// What the model has finished is saved, even if the client has just left.
	ctx = context.WithoutCancel(ctx)
	if err != nil {
		return nil, t.fail(ctx, err)
	}
	end, askingAgain := t.askCodexAgainIfEmpty(t.out.Ending())
	if err := t.catch(func() error { return t.save(ctx, end.Result) }); err != nil {
		return nil, t.fail(ctx, err)
	}
	if t.isCodexStream() && !askingAgain {
		t.codexTry().Settle()
	}
	return t.finish(ctx, end), nil
}

// generate takes the stream to its end, short of the terminal event.
func (t *turn) generate(ctx context.Context) error {
	if err := t.checkSize(); err != nil {
		return err
	}
	switch {
	case t.isPrewarm():
		return t.answerWithNothing()
	case t.call.Drained != nil:
		return t.codexTry().AwaitRestart(ctx, t.call.Drained)
	}
	if err := t.awaitSlot(ctx); err != nil {
		return err
	}
	if t.compacting {
		return t.compact(ctx)
	}
	if codex.IsCompaction(t.call.Header, t.request.Fields) {
		return t.summarizeForCodex(ctx)
	}
	return t.prompt.Answer(ctx, t) // This comes back to ask, once or more.
}

// answerWithNothing completes the response with no output of a model's.
func (t *turn) answerWithNothing() error {
	_, err := t.out.Push([]byte(`{"type":"response.created"}`), []byte(`{"type":"response.completed"}`))
	return err
}

// isPrewarm reports whether the request only stores its input for a later turn, and calls no model.
func (t *turn) isPrewarm() bool { return !t.request.Generate }

// finish ends a turn whose response has been saved. It returns the reply, or nil
// if the client follows a stream.
func (t *turn) finish(ctx context.Context, end outlet.Ending) rawjson.Value {
	t.facts.incompleteReason = end.IncompleteReason()
	t.close(end.Status, nil)
	switch {
	case t.request.Background:
		return nil
	case t.streaming:
		t.stopCodexIfIncomplete(end)
		t.tellCodexLimits(ctx)
		t.out.SendTerminal(end.At)
		return nil
	case t.call.Compact:
		return t.compactionReply(end.Result)
	}
	return t.response(end.Outcome, end.Output)
}

// close releases what the turn holds, and publishes its report. Every turn ends here, once.
func (t *turn) close(outcome string, failed *wire.Error) {
	t.closeDraft()
	r := t.report(outcome, failed)
	t.member.Charge(r)
	t.freeSlot() // This follows the charge, so that a turn that was waiting sees it.
	r.Count(t.Metrics)
	t.Recent.Add(r)
	r.Log(t.Logger, t.LogRefusals)
}

func (t *turn) closeDraft() {
	if t.draft != nil && !t.draftClosed {
		t.draftClosed = true
		t.draft.Close()
	}
}

func (t *turn) freeSlot() {
	if release := t.releaseSlot; release != nil {
		t.releaseSlot = nil
		release()
	}
}

func (t *turn) save(ctx context.Context, result delta.Result) error {
	record := t.record(result.Outcome)
	for _, item := range result.Output {
		record.Output = append(record.Output, item)
	}
	began := time.Now()
	err := t.draft.Commit(ctx, record)
	t.facts.saveTime = time.Since(began)
	return resource.Explain(err, "Conversation", t.request.Conversation)
}
