package turn

import (
	"context"
	"errors"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/resource"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// A turn is one request on its way: prepare, generate, finish.
type turn struct {
	*Runner
	call   Call
	member team.Member
	began  time.Time

	// These are set by prepare.
	request            *wire.Request
	streaming          bool
	compacting         bool
	draft              *state.Draft
	id                 wire.ID
	input              []state.Item
	context            []upstream.Item // the draft's, and then the input
	visible            []upstream.Item // what the model reads of the context
	fields             rawjson.Object  // the request's, less those that statefuld acts on itself
	truncates          bool            // old steps may be left out
	compacts           bool            // old steps may be summarized
	compactAt          int             // the tokens at which they are; 0 waits for an overflow
	identity, settings rawjson.Value
	out                *outlet

	releaseSlot func() // nil until the turn has a place among its key's running turns
	draftClosed bool
	farLimits   []byte // what a link has said of the budget on its far side

	// These are gathered on the way, for the report.
	attempts                        []attempt
	loadTime, saveTime              time.Duration
	upstreamFailure                 *failure.Upstream // set if that is what ended the turn
	incompleteReason, missingParent string
}

// answer generates and finishes a prepared turn.
func (t *turn) answer(ctx context.Context) (rawjson.Value, error) {
	stop := t.out.keepAlive(t.Keepalive, t.catch)
	err := t.catch(func() error { return t.generate(ctx) })
	stop()
	if errors.Is(err, errInterrupted) {
		t.out.interrupt()
		err = nil
	}
	t.out.stream.SetUsage(rawjson.Marshal(t.usage()))
	// What the model has finished is saved, even if the client has just left.
	ctx = context.WithoutCancel(ctx)
	if err != nil {
		return nil, t.fail(ctx, err)
	}
	end := t.out.ending()
	askingAgain := t.askAgainIfEmpty(end)
	if err := t.catch(func() error { return t.save(ctx, end.Result) }); err != nil {
		return nil, t.fail(ctx, err)
	}
	if !askingAgain {
		t.forgetTrouble()
	}
	return t.finish(ctx, end), nil
}

// generate takes the stream to its end, short of the terminal event.
func (t *turn) generate(ctx context.Context) error {
	switch err := t.checkSize(); {
	case err != nil:
		return err
	case !t.request.Generate:
		return t.answerWithNothing()
	case t.call.Drained != nil:
		return t.awaitRestart(ctx)
	}
	switch err := t.awaitSlot(ctx); {
	case err != nil:
		return err
	case t.compacting:
		return t.compact(ctx)
	case t.compacts:
		return t.askCompacting(ctx).err
	}
	return t.askTruncating(ctx, t.question(), t.out).err
}

// question is the request that asks the model for its answer.
func (t *turn) question() upstream.Request {
	return upstream.Request{Fields: t.fields.Raw(), Context: t.visible, Thread: t.cacheName()}
}

// answerWithNothing completes the response with no output of a model's.
func (t *turn) answerWithNothing() error {
	return t.out.push([]byte(`{"type":"response.created"}`), []byte(`{"type":"response.completed"}`))
}

// finish ends a turn whose response has been saved. It returns the reply, or nil
// if the client follows a stream.
func (t *turn) finish(ctx context.Context, end ending) rawjson.Value {
	t.incompleteReason = end.incompleteReason()
	t.close(end.Status, nil)
	switch {
	case t.request.Background:
		return nil
	case t.streaming:
		t.stopCodexIfIncomplete(end)
		t.tellCodexLimits(ctx)
		t.out.sendTerminal(end.at)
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
		record.Output = append(record.Output, state.Item(item))
	}
	began := time.Now()
	err := t.draft.Commit(ctx, record)
	t.saveTime = time.Since(began)
	return resource.Explain(err, "Conversation", t.request.Conversation)
}

func (t *turn) record(outcome rawjson.Value) state.Record {
	return state.Record{Input: t.input, Response: wire.WithOutcome(t.identity, outcome), Settings: t.settings}
}

func (t *turn) response(outcome rawjson.Value, output []delta.Item) rawjson.Value {
	items := make([][]byte, len(output))
	for i, item := range output {
		items[i] = item.JSON
	}
	return rawjson.AppendMerged(nil, wire.WithOutcome(t.identity, outcome), t.settings, wire.Output(items...))
}
