package httpapi

import (
	"errors"
	"maps"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/wire"
)

// keyNameKey finds the name of the caller's key in an echo.Context, for the log.
const keyNameKey = "statefuld.key"

// writeError answers a request that ended in an error.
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
//
// The reference of the log is written from this list:
//   - msg="request failed": statefuld itself failed outside a turn.
//   - error: What failed.
func (s *Server) logError(c echo.Context, err error, slip string) {
	e, r := wire.AsError(err), c.Request()
	name := report.RequestNameOf(r.Context())
	_, isLogged := errors.AsType[loggedError](err)
	_, panicked := errors.AsType[*report.Panic](err)
	switch {
	case e.Status == http.StatusServiceUnavailable:
		s.outages.record(time.Now(), name, c.Path(), e)
	case isLogged:
	case r.URL.Path == "/favicon.ico": // A browser asks for it unbidden.
	case e.Status == http.StatusInternalServerError && e.Cause != nil && !panicked:
		if !c.Response().Committed && r.Context().Err() == nil { // Otherwise the client has only gone.
			s.opts.Logger.Error("request failed", "route", c.Path(), "error", e.Cause, name.Attr())
		}
	default:
		keyName, _ := c.Get(keyNameKey).(string)
		s.logRefusal(refusal{request: r, transport: "http", keyName: keyName, err: err, slip: slip})
	}
}
