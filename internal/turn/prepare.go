package turn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/resource"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// prepare reads the request, rebuilds its context, and sets up its stream.
func (t *turn) prepare(ctx context.Context) error {
	err := t.decode()
	if t.streaming && t.call.CannotStream != nil {
		t.streaming = false // Not even the refusal can be sent in a stream.
		return t.call.CannotStream
	}
	if err != nil {
		return err
	}
	if err := t.rebuild(ctx); err != nil {
		return err
	}
	t.openStream()
	return nil
}

// rebuild works out the context and the fields that are for the model.
func (t *turn) rebuild(ctx context.Context) (err error) {
	if err := t.begin(ctx); err != nil {
		return err
	}
	if t.input, err = t.tenant().ResolveIn(ctx, t.request.Conversation, "input", t.request.Input); err != nil {
		return err
	}
	if err := t.checkRepeats(); err != nil {
		return err
	}
	if err := checkOutputs(t.draft.Context(), t.input); err != nil {
		return err
	}
	t.context = make([]upstream.Item, 0, len(t.draft.Context())+len(t.input))
	for _, items := range [][]state.Item{t.draft.Context(), t.input} {
		for _, item := range items {
			t.context = append(t.context, upstream.Item(item))
		}
	}
	// The context has its own copy of the input for the upstream. This one is stored.
	for i, item := range t.input {
		t.input[i].JSON = wire.WithoutCredentials(item.JSON)
	}
	if err := t.findVisible(); err != nil {
		return err
	}
	return t.takeWindowFields()
}

func (t *turn) tenant() resource.Tenant {
	return resource.Tenant{Store: t.Store, Name: t.call.Tenant, MaxSize: t.MaxSize}
}

func (t *turn) decode() error {
	r, err := wire.DecodeRequest(t.call.Body)
	if err != nil {
		// Even a request that cannot be read has its refusal sent in the form that it asked for.
		t.streaming = t.call.Socket != nil || rawjson.IsObject(t.call.Body) && rawjson.Value(t.call.Body).Get("stream").Kind() == 't'
		return err
	}
	if r.Background && t.call.Socket != nil {
		return wire.BadParam("background", "is not supported on a WebSocket.")
	}
	t.request, t.streaming = r, r.Stream || t.call.Socket != nil
	return t.takeCompaction()
}

func (t *turn) keep() state.Keep {
	switch {
	case t.request.Store:
		return state.KeepStored
	case t.call.Socket != nil:
		return state.KeepTransient
	}
	return state.KeepNothing
}

func (t *turn) begin(ctx context.Context) (err error) {
	r := t.request
	turn := state.Turn{Tenant: t.call.Tenant, Keep: t.keep(), Parent: r.Parent, Conversation: r.Conversation, Lane: t.call.Lane}
	if t.call.Socket != nil {
		turn.Session = t.call.Socket.session
	}
	began := time.Now()
	t.draft, err = t.Store.Begin(ctx, turn)
	t.loadTime = time.Since(began)
	switch {
	case errors.Is(err, state.ErrNotFound) && r.Parent != "":
		t.missingParent = r.Parent
		return wire.Errorf(t.parentNotFoundStatus(), wire.CodeParentNotFound, "Previous response with id %.100q %v.", r.Parent, err).On("previous_response_id")
	case errors.Is(err, state.ErrNotFound):
		return wire.AsError(resource.Explain(err, "Conversation", r.Conversation)).On("conversation")
	case err != nil:
		return resource.Explain(err, "", "")
	}
	t.id, _ = wire.ParseID(t.draft.ID())
	return nil
}

// checkOutputs refuses a tool output that answers no call. It looks backwards
// from the end of the context, where the calls nearly always are.
func checkOutputs(context, input []state.Item) error {
	unanswered := map[string]int{} // the index of an output, by its call id
	for i, item := range slices.Backward(input) {
		if h := wire.HeaderOf(item.JSON); h.IsOutput() {
			unanswered[h.CallID] = i
		} else if h.IsCall() {
			delete(unanswered, h.CallID)
		}
	}
	for i := len(context) - 1; i >= 0 && len(unanswered) > 0; i-- {
		if h := wire.HeaderOf(context[i].JSON); h.IsCall() {
			delete(unanswered, h.CallID)
		}
	}
	if len(unanswered) == 0 {
		return nil
	}
	first := slices.Min(slices.Collect(maps.Values(unanswered)))
	return wire.BadParam(fmt.Sprintf("input[%d].call_id", first), "is wrong: no tool call found for the output with call_id %.100q.",
		wire.HeaderOf(input[first].JSON).CallID)
}

// checkSize calls a context past the limit an overflow, so that Codex compacts.
// /responses/compact is the way out of that, and stores nothing, so it has no limit.
func (t *turn) checkSize() error {
	if t.call.Compact {
		return nil
	}
	var size int64
	for _, item := range t.context {
		size += int64(len(item.JSON))
	}
	if size > t.MaxSize || len(t.context) > wire.MaxItems {
		return wire.Errorf(http.StatusBadRequest, wire.CodeOverflow, "The context has %d bytes in %d items. statefuld's limits are %d bytes and %d items.",
			size, len(t.context), t.MaxSize, wire.MaxItems).On("input").With(wire.HintSizeLimit)
	}
	return nil
}
