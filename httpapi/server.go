// Package httpapi serves the stateful Responses API over HTTP and WebSocket, and
// decides who may enter by either.
package httpapi

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/trace"
	"github.com/statefuld/statefuld/internal/turn"
	"github.com/statefuld/statefuld/internal/web"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

const defaultRequestSize = 128 << 20

// Options configure a [Server]. The zero value of a field means its default.
type Options struct {
	// Keys are those that clients may use. They are never passed on to an upstream. With none,
	// any key or no key is let in as its own tenant, but only from this machine and not through a proxy.
	Keys []Key
	// AllowAnyKey lifts that limit. Never combine it with an upstream key of the
	// server's own: anyone could spend it.
	AllowAnyKey bool
	// Team has the rules for keys, and the prices of models.
	Team team.Policy
	// StoreUsage keeps the counts of usage and the latest failures in the store, where they outlast a restart and
	// all replicas share them. Otherwise they are in memory. It needs [Server.Shutdown] to be called.
	StoreUsage bool
	// OnUsage, if set, is called as each turn ends. It must be quick, and safe for concurrent use.
	OnUsage func(TurnUsage)
	// Search names the service for the web_search tool, and the private addresses that tools may reach.
	Search Search

	// MaxRequestSize bounds a message or body after decompression, a rebuilt
	// context, and a response's output. The default is 128 MiB.
	MaxRequestSize int64
	// MaxInFlight bounds the bytes of all the requests that are arriving, waiting or
	// running, after decompression. A request that does not fit gets a 503, unless it
	// is alone. The default is twice MaxRequestSize, and at least 256 MiB.
	MaxInFlight int64
	// Keepalive is the silence after which a client gets a keepalive event. The
	// default is 15 seconds.
	Keepalive time.Duration
	// Logger gets a line for each turn, and at a bounded rate for other requests that fail.
	// No line has a whole id in it. The default is silent.
	Logger *slog.Logger
	// LogRefusals adds to a turn's line the message of a 400, 413, 422 or 500, which
	// may quote the request.
	LogRefusals bool
	// Recorder, if set, keeps each turn's calls and their replies. Close it after [Server.Shutdown].
	Recorder *trace.Recorder
	// Version is the program's, for the metrics.
	Version string
	// DemoModel, if set, has the status page say that the upstream is a scripted model of this name.
	DemoModel string
	// Advise, if set, is asked about each error that has a [Hint]. What it returns
	// is added to the message, so that it can name the program's own settings.
	Advise func(*Error) string
}

// Server is an [http.Handler]. Do not give its [http.Server] a read or write
// timeout, which would cut long turns; it bounds its own reads and writes.
//
// Streams and sockets need each middleware's [http.ResponseWriter] to have an Unwrap
// method, or else Flush and Hijack. Without that they are refused, and the rest works.
type Server struct {
	store    *state.Store
	upstream *upstream.Client
	opts     Options

	mark     wire.LoopMark
	router   *echo.Echo
	gate     *gate
	work     *work
	room     *room
	outages  *outageLog
	refusals refusalLimits
	ledger   *ledger.Ledger
	team     *team.Team
	web      *web.Engine
	turns    *turn.Runner
	metrics  *report.Metrics
	recent   *report.Recent
	archive  *report.Archive // nil unless usage is stored
}

// New returns a server. Close the store and the upstream after [Server.Shutdown].
func New(store *state.Store, up *upstream.Client, o Options) *Server {
	o.MaxRequestSize = cmp.Or(o.MaxRequestSize, defaultRequestSize)
	o.MaxInFlight = cmp.Or(o.MaxInFlight, 2*min(max(o.MaxRequestSize, defaultRequestSize), math.MaxInt64/4))
	o.Keepalive = cmp.Or(o.Keepalive, 15*time.Second)
	o.Logger = report.Logger(o.Logger)

	s := &Server{store: store, upstream: up, opts: o, gate: newGate(o), work: newWork(), metrics: report.NewMetrics()}
	s.room, s.outages = newRoom(o.MaxInFlight), &outageLog{logger: o.Logger}
	if o.StoreUsage {
		s.archive = report.NewArchive(store.FailureStorage(), up.Lists)
	}
	s.recent, s.ledger = report.NewRecent(s.archive), newLedger(store, o)
	s.team, s.web = team.New(o.Team, s.ledger), newEngine(o)
	if o.StoreUsage {
		s.team.ShareReservations(store.Board())
	}
	s.turns = &turn.Runner{
		Draining: s.work.draining,
		Store:    store, Upstream: up, Team: s.team, Recent: s.recent, Metrics: s.metrics, Logger: o.Logger, LogRefusals: o.LogRefusals,
		Keepalive: o.Keepalive, MaxSize: o.MaxRequestSize, Advise: o.Advise, Hosts: s.hosts(), Recorder: o.Recorder, OnUsage: o.OnUsage,
	}
	s.metrics.Watch(report.Watched{Version: o.Version, Store: store.Health, Upstreams: func() []report.UpstreamHealth { return up.Health("") }})
	s.mark = wire.NewLoopMark()
	s.router = s.routes()
	return s
}

// ServeHTTP serves the API with /status and /usage, with and without /v1, and /healthz, /readyz and /metrics.
// Every reply has an X-Request-Id, which the log's lines about the request have too.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := report.NewRequestName(r.Header)
	w.Header().Set("X-Request-Id", name.RequestID)
	r = r.WithContext(report.WithRequestName(r.Context(), name))
	r.URL = new(*r.URL) // Its path is about to be cleaned, and middleware may still read the original.
	s.router.ServeHTTP(w, r)
}

// SetKeys replaces the keys that clients may use. A removed key is refused from
// its next request, on an open socket too. An empty list lets nobody in.
func (s *Server) SetKeys(keys []Key) { s.gate.setKeys(keys) }

// Shutdown refuses new work, closes idle sockets so that their clients
// reconnect, and waits for running turns. When ctx ends it fails those that are
// left, waits for that, and returns ctx's error.
//
// Meanwhile it still serves reads and cancels, and makes the turns of Codex's
// new sockets wait. These get one more second once the running turns have ended.
func (s *Server) Shutdown(ctx context.Context) error {
	err := s.work.shutdown(ctx)
	s.ledger.Close(ctx)
	s.archive.Close(ctx)
	s.web.Close()
	return err
}
