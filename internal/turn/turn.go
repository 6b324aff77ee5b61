package turn

import (
	"context"
	"errors"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/resource"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/trace"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
)

// A turn is one request on its way: prepare, admit, run steps, save, finish.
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
	policy     codex.Policy

	// rebuild sets these.
	draft   *state.Draft
	id      wire.ID
	input   []wire.Item
	context []wire.Item // the draft's, and then the input
	prompt  *prompt
	script  script
	hosting *tools.Hosting // nil unless the request has a tool that statefuld can run

	// openStream sets these.
	identity, settings rawjson.Value // the parts of the response that do not come from the model
	out                *output

	target    *target       // the response, if it can be sent a steer
	claimed   *target       // the parent, if the turn has taken over its queue of steers
	isRescued bool          // the response has no answer, and makes Codex compact
	saved     *delta.Result // nil until the response has been saved

	releaseSlot func()            // nil until the turn has a place among its key's running turns
	reservation *team.Reservation // of the latest call; nil if the key has no budget
	draftClosed bool

	calls     []report.Call // those that have ended
	farLimits []byte        // what a link has said of the budget on its far side
	tally     tally
	facts     facts
	recording trace.Recording // empty unless there is a Recorder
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

// answer generates, saves and finishes a prepared turn.
func (t *turn) answer(ctx context.Context) (rawjson.Value, error) {
	var outcome wire.Outcome
	ctx, stopSteering := t.allowSteering(ctx)
	stop := t.out.keepAlive(t.Keepalive, t.catch)
	err := t.catch(func() (err error) {
		outcome, err = t.generate(ctx)
		return err
	})
	stopSteering()
	stop()
	switch {
	case errors.Is(err, errInterrupted):
		outcome, err = endedFor(wire.Interrupted), nil
	case errors.Is(err, errSteered):
		outcome, err = endedFor(wire.Steered), nil
	}
	// What the model has finished is saved, even if the client has just left.
	ctx = context.WithoutCancel(ctx)
	var end ending
	if err == nil {
		err = t.catch(func() error {
			end = t.end(outcome)
			// That may have released an item of our own. A client may have left, but a background turn's log must have it.
			if err := t.out.send(t.out.writer.Flush()); err != nil && t.request.Background {
				return err
			}
			return t.save(ctx, end.Result)
		})
	}
	if err != nil {
		return nil, t.fail(ctx, err)
	}
	return t.finish(ctx, end), nil
}

// generate writes all of the response's output, and returns how that ended.
func (t *turn) generate(ctx context.Context) (outcome wire.Outcome, err error) {
	if err := t.checkSize(); err != nil {
		return outcome, err
	}
	switch {
	case t.isPrewarm():
		return wire.Outcome{Status: wire.Completed}, t.out.Write((*delta.Writer).Start)
	case t.call.Drained != nil:
		return outcome, t.policy.AwaitRestart(ctx, t.call.Drained)
	}
	if err := t.awaitSlot(ctx); err != nil {
		return outcome, err
	}
	defer t.hosting.Close()
	defer t.sayToolUsage()
	return t.runSteps(ctx, t.script)
}

// An ending is how a response ended, and when. The stored response and the
// terminal event are both made from it, so that they agree.
type ending struct {
	delta.Result
	outcome wire.Outcome
	at      time.Time
}

// end ends the response, short of its terminal event.
func (t *turn) end(outcome wire.Outcome) ending {
	w, at := t.out.writer, time.Now()
	outcome.Usage = t.toldUsage()
	if t.isRescued {
		outcome = codex.CompactNow()
	}
	w.End(outcome)
	result := w.Result(at)
	if !t.isPrewarm() && !t.compacting && !t.isRescued {
		if endTurn := t.policy.EndTurn(outcome, result.Output); endTurn != outcome.EndTurn {
			outcome.EndTurn = endTurn
			w.End(outcome)
			result = w.Result(at)
		}
		if blank := t.policy.Blank(outcome, t.context, result.Output); blank != nil {
			w.Add(blank)
			result = w.Result(at)
		}
	}
	return ending{result, outcome, at}
}

// isPrewarm reports whether the request only stores its input for a later turn, and calls no model.
func (t *turn) isPrewarm() bool { return !t.request.Generate }

// finish ends a turn whose response has been saved. It returns the reply, or nil
// if the client follows a stream.
func (t *turn) finish(ctx context.Context, end ending) rawjson.Value {
	t.saved, t.facts.incompleteReason = &end.Result, end.outcome.IncompleteReason()
	t.prompt.forgetSummaries()
	if t.compacting || t.policy.Summary {
		t.policy.CarryOverSummary(t.told())
	}
	t.close(end.Status, nil)
	switch {
	case t.request.Background:
		return nil
	case t.streaming:
		t.tellLimits(ctx)
		t.out.sendTerminal(t.policy.Saved(end.outcome, end.Output), end.at)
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
	rows := t.member.Charge(r)
	if t.OnUsage != nil {
		t.OnUsage(Usage{Thread: r.Thread, Model: t.askedModel(), Failed: r.Cause != nil, Rows: rows})
	}
	t.freeSlot() // This follows the charge, so that a turn that was waiting sees it.
	r.Count(t.Metrics)
	t.Recent.Add(r)
	t.keepTrace(r)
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
	record.Output = result.Output
	began := time.Now()
	err := t.draft.Commit(ctx, record)
	t.facts.saveTime = time.Since(began)
	if errors.Is(err, state.ErrUnavailable) && len(t.calls) > 0 && !t.request.Background {
		return notStored(result.Output).Because(err)
	}
	return resource.Explain(err, "Conversation", t.request.Conversation)
}
