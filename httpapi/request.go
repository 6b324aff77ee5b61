package httpapi

import (
	"context"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/resource"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/turn"
)

// A request is one that has been let in.
type request struct {
	echo.Context
	server *Server
	ctx    context.Context
	caller caller
	tenant resource.Tenant
	group  *group // the work that it is part of
	claim  *claim // what its body holds of the room for requests in flight
	sse    []byte // the buffer of sendEvents
}

func (s *Server) admitClient(c echo.Context) (caller, error) { return s.gate.admit(c.Request()) }

// admitted wraps a handler in what every request needs: the gate before it, a place in
// the work that a shutdown waits for, and the writing of its reply.
func (s *Server) admitted(admit func(echo.Context) (caller, error), handle handler) echo.HandlerFunc {
	return func(c echo.Context) error {
		if strings.Contains(c.Param("id")+c.Param("item"), "/") { // echo lets a route's last parameter take the rest of the path.
			return echo.ErrNotFound
		}
		who, err := admit(c)
		if err != nil {
			return err
		}
		c.Set(keyNameKey, who.keyName)
		group, ctx, end, err := s.beginWork(c)
		if err != nil {
			return err
		}
		defer end()
		r := &request{
			Context: c, server: s, ctx: ctx, caller: who, group: group, claim: s.room.Claim(),
			tenant: resource.Tenant{Store: s.store, Name: who.tenant, MaxSize: s.opts.MaxRequestSize},
		}
		defer r.claim.Release()
		reply, err := handle(r)
		if err != nil || reply == nil {
			return err
		}
		c.Response().Header().Set("Content-Type", "application/json")
		return r.write(reply)
	}
}

// beginWork adds a request to the server's work, or to the late work if the server is draining.
func (s *Server) beginWork(c echo.Context) (_ *group, _ context.Context, end func(), _ error) {
	group := s.work.group
	ctx, end, err := group.begin(c.Request().Context())
	if err != nil && isServedWhileDraining(c) {
		group = s.work.late
		ctx, end, err = group.begin(c.Request().Context())
	}
	return group, ctx, end, err
}

// isServedWhileDraining is true of reads, cancels and Codex's socket.
func isServedWhileDraining(c echo.Context) bool {
	route := strings.TrimPrefix(c.Path(), "/v1")
	switch {
	case c.Request().Method != http.MethodGet:
		return route == cancelRoute
	case route == socketRoute:
		return codex.IsNear(c.Request().Header)
	}
	return true
}

// as returns the sender of the request, for a turn.
func (r *request) as(who caller) turn.Caller {
	return turn.Caller{
		Tenant: who.tenant, KeyName: who.keyName, Key: report.KeyIn(r.Request().Header),
		Header: who.headerForUpstream(r.Request().Header), RequestName: report.RequestNameOf(r.ctx),
	}
}

func (r *request) member() team.Member {
	return r.server.team.Member(r.caller.tenant, r.caller.keyName)
}
