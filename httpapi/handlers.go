package httpapi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"

	"golang.org/x/net/http/httpguts"

	"github.com/statefuld/statefuld/internal/budget"
	"github.com/statefuld/statefuld/internal/middleware"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/resource"
	"github.com/statefuld/statefuld/internal/turn"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/ws"
)

// create runs a turn over HTTP.
func (s *Server) create(compact bool) handler {
	return func(r *request) (rawjson.Value, error) {
		body, received, err := r.readBody()
		call := turn.Call{
			Caller: r.as(r.caller), Body: body, Received: received, Claim: r.claim, Compact: compact, Send: r.sendEvents, CannotStream: middleware.CheckStream(r.Response()),
		}
		switch {
		case errors.Is(err, budget.ErrSpent):
			return nil, logged(s.turns.Refuse(call, err))
		case err != nil:
			return nil, err
		}
		r.setCodexLimits()
		reply, err := s.turns.Run(r.passingLimits(), call)
		return reply, logged(err)
	}
}

// as returns the sender of the request, for a turn.
func (r *request) as(who caller) turn.Caller {
	return turn.Caller{Tenant: who.tenant, KeyName: who.keyName, Header: r.Request().Header, Trace: report.TraceOf(r.ctx)}
}

// countTokens answers with the upstream's count of what a turn would send it.
func (s *Server) countTokens(r *request) (rawjson.Value, error) {
	body, _, err := r.readBody()
	if err != nil {
		return nil, err
	}
	return s.turns.CountTokens(r.passingLimits(), turn.Call{Caller: r.as(r.caller), Body: body})
}

// upgrade runs turns over a WebSocket.
func (s *Server) upgrade(r *request) (rawjson.Value, error) {
	handshake := r.Request()
	if !asksForSocket(handshake) {
		// On this status Codex goes on over HTTP at once.
		return nil, wire.Errorf(http.StatusUpgradeRequired, "upgrade_required",
			"GET /responses is a WebSocket. If a proxy is in between, have it pass on the Upgrade and Connection headers.")
	}
	socket := s.turns.NewSocket()
	defer s.turns.CloseSocket(socket)
	var drained <-chan struct{}
	if r.group == s.work.late {
		drained = s.work.late.draining
	}
	received := s.metrics.ClientReceived.WithLabelValues("websocket")
	callOf := func(who caller, frame ws.Request) turn.Call {
		return turn.Call{
			Caller: r.as(who), Body: frame.Frame, Received: frame.WireSize, Socket: socket, Lane: frame.Lane, Send: frame.Send, Drained: drained,
		}
	}
	ws.Serve(r.Response(), handshake.WithContext(r.ctx), ws.Options{
		Create: func(ctx context.Context, frame ws.Request) error {
			who, err := s.gate.admit(handshake) // the key may have been removed since
			if err != nil {
				return err
			}
			_, err = s.turns.Run(ctx, callOf(who, frame))
			return err
		},
		Failed: func(err error) {
			s.logRefusal(refusal{request: handshake, transport: "websocket", keyName: r.caller.keyName, err: err})
		},
		Meter:          s.meter,
		Refuse:         func(frame ws.Request, reason error) error { return s.turns.Refuse(callOf(r.caller, frame), reason) },
		Interrupt:      socket.Interrupt,
		Received:       func(n int) { received.Add(float64(n)) },
		MaxMessageSize: s.opts.MaxRequestSize,
		Advise:         s.opts.Advise,
		Drain:          r.group.draining,
	})
	return nil, nil
}

func asksForSocket(r *http.Request) bool {
	return httpguts.HeaderValuesContainsToken(r.Header["Upgrade"], "websocket")
}

// meter counts a socket's message towards the budget.
func (s *Server) meter(message io.Reader) (metered io.Reader, release func()) {
	claim := s.budget.Claim()
	return claim.Meter(message), claim.Release
}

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
		if err := middleware.CheckStream(r.Response()); err != nil {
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

func paged(method func(resource.Tenant, context.Context, string, resource.Page) (rawjson.Value, error)) handler {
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
