package httpapi

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/statefuld/statefuld/internal/resource"
	"github.com/statefuld/statefuld/internal/wire"
)

// ready answers /readyz.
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
	switch {
	case s.visibleTenant(who) == everyone:
		s.metrics.ServeHTTP(c.Response(), c.Request())
	case s.team.HasAdmin():
		return wire.Errorf(http.StatusForbidden, "admin_only", "Only an admin's key may read /metrics, which tell of every key. /status and /usage show your own.")
	default:
		isOwn := func(keyName string) bool { return keyName == who.keyName && s.hasOwnSeries(who) }
		s.metrics.ForKeys(isOwn).ServeHTTP(c.Response(), c.Request())
	}
	return nil
}

// hasOwnSeries reports whether a caller is alone in the metrics under its key's name. All keys without a name share one.
func (s *Server) hasOwnSeries(who caller) bool {
	return who.hasOurKey && !slices.ContainsFunc(s.gate.known(), func(k knownKey) bool {
		return k.caller.keyName == who.keyName && k.caller.tenant != who.tenant
	})
}
