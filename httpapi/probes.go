package httpapi

import (
	"net/http"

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
	if s.team.HasAdmin() && s.visibleTenant(who) != everyone {
		return wire.Errorf(http.StatusForbidden, "admin_only", "Only an admin's key may read /metrics, which tell of every key. /status and /usage show your own.")
	}
	s.metrics.ServeHTTP(c.Response(), c.Request())
	return nil
}
