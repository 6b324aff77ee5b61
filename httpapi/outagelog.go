package httpapi

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/wire"
)

// An outageLog logs why requests get a 503. During an outage every request and
// every probe gets one, so each cause is logged once in a period.
type outageLog struct {
	logger *slog.Logger
	limit  logLimit
}

// record logs an outage, within the limit.
//
// The reference of the log is written from this list:
//   - msg="unavailable": A request got a 503.
//   - route: The pattern of the route, such as `/v1/responses/:id`.
func (l *outageLog) record(now time.Time, name report.RequestName, route string, e *wire.Error) {
	cause := cmp.Or(wire.CauseOf(e), e.Code)
	if isNew, unlogged := l.limit.admit(now, cause); isNew {
		l.logger.Warn("unavailable", "route", route, "code", e.Code, "cause", cause, "unlogged_before", unlogged, name.Attr())
	}
}
