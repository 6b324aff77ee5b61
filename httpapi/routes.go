package httpapi

import (
	"io"
	"net/http"
	"path"

	"github.com/labstack/echo/v4"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/resource"
)

const socketRoute, cancelRoute = "/responses", "/responses/:id/cancel"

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
		e.GET(prefix+"/status", s.forReaders(s.statusPage))
		e.POST(prefix+"/status", s.signInOrOut)
		e.GET(prefix+"/usage", s.forReaders(s.usage))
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

		{http.MethodPost, "/alpha/search", s.search},

		{http.MethodGet, "/models", s.models},
		{http.MethodGet, "/models/*", s.model},
	}
}

// catchPanics makes a 500 of a panic outside a turn, where net/http would only hang up.
func catchPanics(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		if caught := report.CatchPanic(func() { err = next(c) }); caught != nil {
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

// refuseLoops marks a request as having been here, and refuses one that has been
// before. It comes ahead of the gate and of any queue, because the server's call
// to itself may have the wrong key, or wait for the very turn that made it.
func (s *Server) refuseLoops(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		marked, err := s.mark.AddTo(c.Request().Header)
		if err != nil {
			return err
		}
		c.Request().Header = marked // ServeHTTP has copied the request, so its caller sees no change.
		return next(c)
	}
}
