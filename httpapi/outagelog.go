package httpapi

import (
	"cmp"
	"log/slog"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

const (
	outagePeriod    = 10 * time.Second
	causesPerPeriod = 10
)

// An outageLog logs why requests get a 503. During an outage every request and
// every probe gets one, so each cause is logged once in a period.
type outageLog struct {
	logger *slog.Logger

	mu       sync.Mutex
	began    time.Time       // of the period
	logged   map[string]bool // the causes of this period
	unlogged int             // replies since the last line
}

func (l *outageLog) record(now time.Time, route string, e *wire.Error) {
	cause := cmp.Or(wire.CauseOf(e), e.Code)
	if isNew, unlogged := l.admit(now, cause); isNew {
		l.logger.Warn("unavailable", "route", route, "code", e.Code, "cause", cause, "unlogged_before", unlogged)
	}
}

// admit reports whether a cause gets a line, and how many replies before it got none.
func (l *outageLog) admit(now time.Time, cause string) (isNew bool, unlogged int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.began) >= outagePeriod {
		l.began, l.logged = now, map[string]bool{}
	}
	if l.logged[cause] || len(l.logged) == causesPerPeriod {
		l.unlogged++
		return false, 0
	}
	l.logged[cause] = true
	unlogged, l.unlogged = l.unlogged, 0
	return true, unlogged
}
