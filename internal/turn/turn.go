package turn

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/resource"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// A turn is one request on its way: prepare, generate, finish.
type turn struct {
	*Runner
	call  Call
	began time.Time

	// Set by prepare.
	request            *wire.Request
	streaming          bool
	compacting         bool
	draft              *state.Draft
	id                 wire.ID
	input              []state.Item
	context            []upstream.Item // the draft's, and then the input
	identity, settings rawjson.Value
	out                *outlet

	reply *upstream.Stream
	stats
}

// answer generates and finishes a prepared turn.
func (t *turn) answer(ctx context.Context) (rawjson.Value, error) {
	stop := t.out.keepAlive(t.Keepalive)
	err := t.generate(ctx)
	stop()
	// What the model has finished is saved, even if the client has just left.
	return t.finish(context.WithoutCancel(ctx), err)
}

// generate takes the stream to its end, short of the terminal event.
func (t *turn) generate(ctx context.Context) error {
	switch err := t.checkSize(); {
	case err != nil:
		return err
	case !t.request.Generate:
		return t.out.Push([]byte(`{"type":"response.created"}`), []byte(`{"type":"response.completed"}`))
	case t.compacting:
		return t.compact(ctx)
	}
	// Only a context that is kept can start a later one.
	var thread string
	if t.keep() != state.KeepNothing || t.request.Conversation != "" {
		thread = t.call.Tenant + cmp.Or(t.request.Conversation, t.id.Tree)
	}
	return t.ask(ctx, upstream.Request{Fields: t.request.Fields.Raw(), Context: t.context, Thread: thread}, t.out)
}

// ask calls the upstream, and passes its events to an outlet until that is done.
func (t *turn) ask(ctx context.Context, request upstream.Request, out *outlet) (err error) {
	began := time.Now()
	request.Header = t.call.Header
	t.reply, err = t.Upstream.Call(ctx, request)
	if observe(t.Metrics.Upstream, "status", began); err != nil {
		return err
	}
	defer observe(t.Metrics.Upstream, "end", began)
	defer t.reply.Close()

	err = t.out.Push() // response.created waits only for the status line
	for err == nil && !out.stream.Done() {
		var events [][]byte
		if events, err = t.reply.Next(); errors.Is(err, io.EOF) {
			return out.End()
		} else if err == nil {
			err = out.Push(events...)
		}
	}
	return err
}

// finish saves the response if it can be a parent, and only then ends the
// stream. err is what ended generate.
func (t *turn) finish(ctx context.Context, err error) (rawjson.Value, error) {
	stream, ended := t.out.stream, time.Now()
	if errors.Is(err, errInterrupted) {
		stream.Interrupt()
		err = nil
	}
	result := stream.Result(ended)
	if t.note(result); err == nil {
		err = t.failureOf(result)
	}
	if err == nil {
		err = t.save(ctx, result)
	}
	if err != nil {
		return nil, t.fail(ctx, err)
	}
	t.draft.Close()
	t.report(result.Status, nil)
	switch {
	case t.request.Background:
		return nil, nil
	case t.streaming:
		_ = t.out.send(stream.Terminal(ended)) // nobody is left to tell if this fails
		return nil, nil
	case t.call.Compact:
		return t.compactionReply(result), nil
	}
	return t.response(result.Outcome, result.Output), nil
}

func (t *turn) save(ctx context.Context, result delta.Result) error {
	defer observe(t.Metrics.Store, "save", time.Now())
	record := t.record(result.Outcome)
	for _, item := range result.Output {
		record.Output = append(record.Output, state.Item(item))
	}
	return resource.Explain(t.draft.Commit(ctx, record), "Conversation", t.request.Conversation)
}

func (t *turn) record(outcome rawjson.Value) state.Record {
	return state.Record{Input: t.input, Response: rawjson.AppendMerged(nil, t.identity, outcome), Settings: t.settings}
}

func (t *turn) response(outcome rawjson.Value, output []delta.Item) rawjson.Value {
	items := make([][]byte, len(output))
	for i, item := range output {
		items[i] = item.JSON
	}
	return rawjson.AppendMerged(nil, t.identity, outcome, t.settings, wire.Output(items...))
}
