package httpapi

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestOutageLogIsBounded(t *testing.T) {
	var text strings.Builder
	l, now := &outageLog{logger: slog.New(slog.NewTextHandler(&text, nil))}, time.Now()
	explainedTwice := wire.ShuttingDown().Because(wire.ShuttingDown().Because(errors.New("frozen")))
	for i := range 100 {
		l.record(now, report.RequestName{}, "/", explainedTwice)
		l.record(now, report.RequestName{}, "/", wire.ShuttingDown().Because(fmt.Errorf("port %d", i)))
	}
	l.record(now.Add(logPeriod), report.RequestName{}, "/", explainedTwice)
	log := text.String()
	if strings.Count(log, "\n") != subjectsPerPeriod+1 || strings.Count(log, "cause=frozen") != 2 || !strings.Contains(log, "unlogged_before=182") {
		t.Errorf("got %s", log)
	}
}

func TestA503OutsideATurnIsLogged(t *testing.T) {
	r := newRig(t, config{})
	testkit.Must(t, r.Shutdown(t.Context()))
	if reply := r.client().Do(http.MethodGet, "/readyz", ""); reply.Status != http.StatusServiceUnavailable || !strings.Contains(r.log.String(), "cause=server_shutting_down") {
		t.Errorf("got %d, and the log has %q", reply.Status, r.log.String())
	}
}
