package httpapi

import (
	"context"
	"errors"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/turn"
	"github.com/statefuld/statefuld/ws"
)

// create runs a turn over HTTP.
func (s *Server) create(compact bool) handler {
	return func(r *request) (rawjson.Value, error) {
		body, received, err := r.readBody()
		call := turn.Call{
			Caller: r.as(r.caller), Body: body, Received: received, Detach: r.detach, Compact: compact, Send: r.sendEvents, CannotStream: ws.CheckStream(r.Response()),
		}
		switch {
		case errors.Is(err, errNoRoom):
			return nil, logged(s.turns.Refuse(call, err))
		case err != nil:
			return nil, err
		}
		r.setCodexLimits()
		call.NoteLimits = r.passingLimits()
		reply, err := s.turns.Run(r.ctx, call)
		return reply, logged(err)
	}
}

// countTokens answers with the upstream's count of what a turn would send it.
func (s *Server) countTokens(r *request) (rawjson.Value, error) {
	body, _, err := r.readBody()
	if err != nil {
		return nil, err
	}
	return s.turns.CountTokens(r.ctx, turn.Call{Caller: r.as(r.caller), Body: body, NoteLimits: r.passingLimits()})
}

// detach starts a background turn, which keeps the request's claim for as long as it holds the request.
func (r *request) detach(run func(context.Context)) error {
	r.claim.Retain()
	err := r.server.work.detach(func(ctx context.Context) {
		defer r.claim.Release()
		run(ctx)
	})
	if err != nil {
		r.claim.Release()
	}
	return err
}
