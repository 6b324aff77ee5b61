package httpapi

import (
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/internal/report"
)

// A keyLog logs the requests whose key was refused. Anyone can send those, so the
// rate is bounded. A wrong key may be a good one for another service, or a typo
// away from one of ours, so nothing of it is logged.
type keyLog struct {
	logger *slog.Logger
	limit  logLimit
}

// record logs a refused key, within the limit.
//
// The reference of the log is written from this list:
//   - msg="refused a key": The key is wrong or missing. No part of it is logged. A browser that is about to be asked for its
//     key at `/status` gets no line.
//   - reason: Whether the key was `missing` or `unknown`.
//   - peer: The address that the connection came from.
func (l *keyLog) record(now time.Time, r *http.Request) {
	peer, _, _ := net.SplitHostPort(r.RemoteAddr) // A peer on a Unix socket has no address.
	reason := "unknown"
	if r.Header.Get("Authorization") == "" {
		reason = "missing"
	}
	if isNew, unlogged := l.limit.admit(now, peer+" "+reason); isNew {
		l.logger.Warn("refused a key", "reason", reason, "peer", peer, "unlogged_before", unlogged, report.RequestNameOf(r.Context()).Attr())
	}
}
