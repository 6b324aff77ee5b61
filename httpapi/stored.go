package httpapi

import (
	"context"
	"strconv"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/resource"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/ws"
)

// This file has the routes that call no model.

// retrieve returns a response, or streams a background one again.
func retrieve(r *request) (rawjson.Value, error) {
	query, after := r.QueryParams(), -1
	stream, err := strconv.ParseBool(query.Get("stream"))
	if err != nil && query.Has("stream") {
		return nil, wire.BadParam("stream", "must be true or false.")
	}
	if query.Has("starting_after") {
		if after, err = strconv.Atoi(query.Get("starting_after")); err != nil || after < -1 {
			return nil, wire.BadParam("starting_after", "must be the sequence_number of an event.")
		}
	}
	body, _, err := r.readBody()
	if err != nil {
		return nil, err
	}
	if stream || rawjson.Value(body).Get("stream").Kind() == 't' { // the Go SDK asks in the body of its GET
		if err := ws.CheckStream(r.Response()); err != nil {
			return nil, err
		}
		return nil, r.tenant.Replay(r.ctx, r.Param("id"), after, r.sendEvents)
	}
	return r.tenant.Response(r.ctx, r.Param("id"))
}

func createConversation(r *request) (rawjson.Value, error) {
	body, _, err := r.readBody()
	if err != nil {
		return nil, err
	}
	return r.tenant.CreateConversation(r.ctx, body)
}

// The other routes differ only in the method that they call.

func byID(method func(resource.Tenant, context.Context, string) (rawjson.Value, error)) handler {
	return func(r *request) (rawjson.Value, error) { return method(r.tenant, r.ctx, r.Param("id")) }
}

func byItem(method func(resource.Tenant, context.Context, string, string) (rawjson.Value, error)) handler {
	return func(r *request) (rawjson.Value, error) {
		return method(r.tenant, r.ctx, r.Param("id"), r.Param("item"))
	}
}

func paged(method func(resource.Tenant, context.Context, string, state.Page) (rawjson.Value, error)) handler {
	return func(r *request) (rawjson.Value, error) {
		page, err := resource.ParsePage(r.QueryParams())
		if err != nil {
			return nil, err
		}
		return method(r.tenant, r.ctx, r.Param("id"), page)
	}
}

func withBody(method func(resource.Tenant, context.Context, string, []byte) (rawjson.Value, error)) handler {
	return func(r *request) (rawjson.Value, error) {
		body, _, err := r.readBody()
		if err != nil {
			return nil, err
		}
		return method(r.tenant, r.ctx, r.Param("id"), body)
	}
}
