package httpapi

import (
	"net/http"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/mcp"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/web"
	"github.com/statefuld/statefuld/upstream"
)

// Search says which service runs the web_search tool, and which private addresses
// a page or an MCP server may have. With the zero value, no query leaves the server.
type Search struct {
	Service string // searxng, brave, tavily or exa
	URL     string // its address, which SearXNG needs
	Key     string // Never combine it with [Options.AllowAnyKey]: anyone could spend it.
	// AllowPrivate has hosts, with or without a port, and ranges such as 10.0.0.0/8.
	AllowPrivate []string
}

// Validate returns the first mistake in the settings, and sends nothing. A [Server] that
// is given a mistake logs it, and goes on with no search and no private address.
func (s Search) Validate() error {
	_, err := s.engine(Options{}) // An engine that has sent nothing holds nothing to release.
	return err
}

func (s Search) engine(o Options) (*web.Engine, error) {
	return web.New(web.Config{Service: s.Service, URL: s.URL, Key: s.Key, AllowPrivate: s.AllowPrivate, Logger: o.Logger, Advise: o.Advise})
}

func newEngine(o Options) *web.Engine {
	engine, err := o.Search.engine(o)
	if err != nil {
		o.Logger.Error("the search settings are ignored", "error", err)
		engine, _ = Search{}.engine(o) // The zero value has no mistake.
	}
	return engine
}

// hosts returns what runs the tools that a model's provider cannot.
func (s *Server) hosts() []tools.Host {
	client := s.web.Client(false)
	client.Transport = mcpTransport{gate: s.gate, guarded: client.Transport, open: s.web.Client(true).Transport}
	return []tools.Host{s.web, mcp.NewHost(client)}
}

// An mcpTransport lifts the address guard for a server that serves only its own machine, whose clients
// could reach the same addresses themselves. It asks each time, since [Server.SetKeys] can end that.
type mcpTransport struct {
	gate          *gate
	guarded, open http.RoundTripper
}

func (t mcpTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if t.gate.servesOnlyThisMachine() {
		return t.open.RoundTrip(r)
	}
	return t.guarded.RoundTrip(r)
}

// search serves the Codex models that run the search loop themselves. A key that could start no turn may not search either.
func (s *Server) search(r *request) (rawjson.Value, error) {
	body, _, err := r.readBody()
	if err != nil {
		return nil, err
	}
	if err := r.member().CheckSearch(r.ctx); err != nil {
		return nil, err
	}
	if rawjson.IsObject(body) {
		question := upstream.Request{Fields: rawjson.Value(body).Object(), Tenant: r.caller.tenant, Header: r.as(r.caller).Header, Allow: r.member().CheckModel}
		if relayed, err := s.upstream.RelaySearch(r.ctx, question); relayed != nil || err != nil {
			return relayed, err
		}
	}
	reply, err := s.web.Standalone(r.ctx, r.caller.tenant, r.Request().Header, body)
	if err != nil {
		return nil, err
	}
	r.member().ChargeOutsideTurn(ledger.Counts{Searches: int64(reply.Searches)})
	s.metrics.Searches.Add(float64(reply.Searches))
	s.opts.Logger.Info("standalone search", "searches", reply.Searches, "key", r.caller.keyName, report.RequestNameOf(r.ctx).Attr())
	return rawjson.Marshal(reply), nil
}
