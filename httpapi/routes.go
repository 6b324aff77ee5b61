package httpapi

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/statefuld/statefuld/internal/budget"
	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/panics"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/resource"
	"github.com/statefuld/statefuld/internal/wire"
)

const socketRoute, cancelRoute = "/responses", "/responses/:id/cancel"

// keyNameKey finds the name of the caller's key in an echo.Context, for the log.
const keyNameKey = "statefuld.key"

func (s *Server) routes() *echo.Echo {
	e := echo.New()
	e.Logger.SetOutput(io.Discard)
	e.HTTPErrorHandler = s.writeError
	e.Pre(catchPanics, s.refuseLoops, cleanPath, refuseDoubledPaths)

	probe := []string{http.MethodGet, http.MethodHead}
	e.Match(probe, "/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	e.Match(probe, "/readyz", s.ready)
	e.GET("/metrics", s.serveMetrics)
	for _, prefix := range []string{"", "/v1"} {
		for _, r := range s.api() {
			e.Add(r.method, prefix+r.path, s.admitted(s.admitClient, r.handle))
		}
		e.GET(prefix+"/status", s.admitted(s.admitReader, s.statusPage))
		e.GET(prefix+"/usage", s.admitted(s.admitReader, s.usage))
	}
	return e
}

type route struct {
	method, path string
	handle       handler
}

// A handler returns the JSON of its reply, or nil if it has written its own.
type handler func(*request) (rawjson.Value, error)

func (s *Server) api() []route {
	type tenant = resource.Tenant
	return []route{
		{http.MethodGet, socketRoute, s.upgrade},
		{http.MethodPost, "/responses", s.create(false)},
		{http.MethodPost, "/responses/compact", s.create(true)},
		{http.MethodPost, "/responses/input_tokens", s.countTokens},
		{http.MethodGet, "/responses/:id", retrieve},
		{http.MethodDelete, "/responses/:id", byID(tenant.DeleteResponse)},
		{http.MethodPost, cancelRoute, byID(tenant.Cancel)},
		{http.MethodGet, "/responses/:id/input_items", paged(tenant.InputItems)},

		{http.MethodPost, "/conversations", createConversation},
		{http.MethodGet, "/conversations/:id", byID(tenant.Conversation)},
		{http.MethodPost, "/conversations/:id", withBody(tenant.UpdateConversation)},
		{http.MethodDelete, "/conversations/:id", byID(tenant.DeleteConversation)},
		{http.MethodGet, "/conversations/:id/items", paged(tenant.ConversationItems)},
		{http.MethodPost, "/conversations/:id/items", withBody(tenant.AddConversationItems)},
		{http.MethodGet, "/conversations/:id/items/:item", byItem(tenant.ConversationItem)},
		{http.MethodDelete, "/conversations/:id/items/:item", byItem(tenant.DeleteConversationItem)},

		{http.MethodGet, "/models", s.models},
		{http.MethodGet, "/models/*", s.model},
	}
}

// catchPanics makes a 500 of a panic outside a turn, where net/http would only hang up.
func catchPanics(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		if caught := panics.Catch(func() { err = next(c) }); caught != nil {
			return caught
		}
		return err
	}
}

// cleanPath forgives the slashes that come of joining a base URL and a path.
func cleanPath(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		u := c.Request().URL
		u.Path, u.RawPath = path.Clean("/"+u.Path), ""
		return next(c)
	}
}

// A request is one that has been let in.
type request struct {
	echo.Context
	server *Server
	ctx    context.Context
	caller caller
	tenant resource.Tenant
	group  *group        // the work that it is part of
	claim  *budget.Claim // what its body holds of the budget
	sse    []byte        // the buffer of sendEvents
}

func (s *Server) admitClient(c echo.Context) (caller, error) { return s.gate.admit(c.Request()) }

func (s *Server) admitted(admit func(echo.Context) (caller, error), handle handler) echo.HandlerFunc {
	return func(c echo.Context) error {
		if strings.Contains(c.Param("id")+c.Param("item"), "/") { // echo lets a last parameter take the rest
			return echo.ErrNotFound
		}
		who, err := admit(c)
		if err != nil {
			return err
		}
		c.Set(keyNameKey, who.keyName)
		group := s.work.group
		ctx, end, err := group.begin(c.Request().Context())
		if err != nil && isServedWhileDraining(c) {
			group = s.work.late
			ctx, end, err = group.begin(c.Request().Context())
		}
		if err != nil {
			return err
		}
		defer end()
		r := &request{Context: c, server: s, ctx: ctx, caller: who, group: group, tenant: resource.Tenant{Store: s.store, Name: who.tenant, MaxSize: s.opts.MaxRequestSize}}
		r.claim = s.budget.Claim()
		defer r.claim.Release()
		reply, err := handle(r)
		if err != nil || reply == nil {
			return err
		}
		c.Response().Header().Set("Content-Type", "application/json")
		return r.write(reply)
	}
}

// isServedWhileDraining is true of reads, cancels and Codex's socket.
func isServedWhileDraining(c echo.Context) bool {
	route := strings.TrimPrefix(c.Path(), "/v1")
	switch {
	case c.Request().Method != http.MethodGet:
		return route == cancelRoute
	case route == socketRoute:
		return codex.Is(c.Request().Header)
	}
	return true
}

func (s *Server) writeError(err error, c echo.Context) {
	var slip string
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok {
		err, slip = unknownURL(routing.Code, c.Request())
	}
	e := wire.Advisor(s.opts.Advise).Explain(err)
	s.logError(c, err, slip)
	if c.Response().Committed {
		panic(http.ErrAbortHandler) // so that the client can tell that the reply is cut
	}
	maps.Copy(c.Response().Header(), wire.RetryHeader(e))
	_ = c.JSONBlob(e.Status, wire.ErrorBody(e)) // If this fails the client has gone, and nobody is left to tell.
}

// logError gives the error that ended a request its line in the log, if it still needs one.
func (s *Server) logError(c echo.Context, err error, slip string) {
	e, r := wire.AsError(err), c.Request()
	trace := report.TraceOf(r.Context())
	_, isLogged := errors.AsType[loggedError](err)
	_, panicked := errors.AsType[*panics.Error](err)
	switch {
	case e.Status == http.StatusServiceUnavailable:
		s.outages.record(time.Now(), trace, c.Path(), e)
	case isLogged:
	case r.URL.Path == "/favicon.ico": // A browser asks for it unbidden.
	case e.Status == http.StatusInternalServerError && e.Cause != nil && !panicked:
		if !c.Response().Committed && r.Context().Err() == nil { // Otherwise the client has only gone.
			s.opts.Logger.Error("request failed", "route", c.Path(), "error", e.Cause, trace.Attr())
		}
	default:
		keyName, _ := c.Get(keyNameKey).(string)
		s.logRefusal(refusal{request: r, transport: "http", keyName: keyName, err: err, slip: slip})
	}
}

func (s *Server) ready(c echo.Context) error {
	if s.work.isDraining() {
		return wire.ShuttingDown()
	}
	if err := s.store.Ping(c.Request().Context()); err != nil {
		return resource.Explain(err, "", "")
	}
	return c.String(http.StatusOK, "ok\n")
}

func (s *Server) serveMetrics(c echo.Context) error {
	who, err := s.admitClient(c)
	if err != nil {
		return err
	}
	if s.team.HasAdmin() && s.visibleTenant(who) != everyone {
		return wire.Errorf(http.StatusForbidden, "admin_only", "Only an admin's key may read /metrics, which tell of every key. /status and /usage show your own.")
	}
	s.metrics.ServeHTTP(c.Response(), c.Request())
	return nil
}
