package resource

import (
	"context"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
)

// Response returns a stored response.
func (t Tenant) Response(ctx context.Context, id string) (rawjson.Value, error) {
	stored, err := t.Store.Get(ctx, t.Name, id)
	if err != nil {
		return nil, Explain(err, "Response", id)
	}
	return present(stored), nil
}

func present(stored *state.Response) rawjson.Value {
	// A run that was ended from outside was last described as in progress.
	own := rawjson.Value(stored.Response).Object()
	switch stored.Status {
	case state.Cancelled:
		own = own.With(rawjson.Text("status", wire.Cancelled))
	case state.Lost:
		failure := wire.Failure{Code: "server_error", Message: "The process that ran this response ended before it was finished."}
		own = own.With(rawjson.Text("status", wire.Failed), rawjson.Field("error", rawjson.Marshal(failure)))
	case state.Finished, state.Running, state.Failed:
	}
	output := make([][]byte, len(stored.Output))
	for i, item := range stored.Output {
		output[i] = item.JSON
	}
	return rawjson.AppendMerged(nil, own.Raw(), stored.Settings, wire.Output(output...))
}

// DeleteResponse deletes a stored response.
func (t Tenant) DeleteResponse(ctx context.Context, id string) (rawjson.Value, error) {
	return deleted(id, "response.deleted"), Explain(t.Store.Delete(ctx, t.Name, id), "Response", id)
}

// Cancel ends a background response, unless it has ended, and returns it.
func (t Tenant) Cancel(ctx context.Context, id string) (rawjson.Value, error) {
	if _, err := t.backgroundResponse(ctx, id, "response_id", "be cancelled"); err != nil {
		return nil, err
	}
	if err := t.Store.Cancel(ctx, t.Name, id); err != nil {
		return nil, Explain(err, "Response", id)
	}
	return t.Response(ctx, id)
}

// backgroundResponse returns a response, or an error that blames param if it did not run in the background.
func (t Tenant) backgroundResponse(ctx context.Context, id, param, to string) (rawjson.Value, error) {
	response, err := t.Response(ctx, id)
	if err == nil && response.Get("background").Kind() != 't' {
		return nil, wire.BadParam(param, "is wrong here: only a response made with background:true can %s.", to)
	}
	return response, err
}
