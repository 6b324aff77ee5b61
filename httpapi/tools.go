package httpapi

import (
	"log/slog"

	"github.com/statefuld/statefuld/internal/web"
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
	_, err := s.engine(nil) // An engine that has sent nothing holds nothing to release.
	return err
}

func (s Search) engine(logger *slog.Logger) (*web.Engine, error) {
	return web.New(web.Config{Service: s.Service, URL: s.URL, Key: s.Key, AllowPrivate: s.AllowPrivate, Logger: logger})
}

func newEngine(o Options) *web.Engine {
	engine, err := o.Search.engine(o.Logger)
	if err != nil {
		o.Logger.Error("the search settings are ignored", "error", err)
		engine, _ = Search{}.engine(o.Logger) // The zero value has no mistake.
	}
	return engine
}
