package web

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/statefuld/statefuld/internal/wire"
)

// Config says which service searches, and which private addresses may be reached.
type Config struct {
	Service      string   // one of Services; with none, no query leaves
	URL          string   // the service's address, which only SearXNG needs
	Key          string   // the service's key
	AllowPrivate []string // each HOST, HOST:PORT or a CIDR
	Logger       *slog.Logger
	Advise       wire.Advisor // words the setting that may mend a failure; it may be nil
}

// A ConfigError names the field of Config that is wrong.
type ConfigError struct {
	Field  string // Service, URL, Key or AllowPrivate
	Reason string
}

func (e *ConfigError) Error() string { return e.Field + ": " + e.Reason }

// An Engine searches and fetches for all turns of a server.
type Engine struct {
	searcher  *searcher // nil with no service
	guard     *guard
	unguarded *http.Transport // for addresses that the operator chose
	log       *slog.Logger
	advise    wire.Advisor

	pageTimeout time.Duration
	conversions chan struct{} // a place for each page that is being turned into text

	// These are for standalone search.
	threads     *lru.Cache[threadKey, *thread]
	threadPages *lru.Cache[threadPage, *linkedPage]
}

// New checks the config, and sends nothing. Its error is a *ConfigError.
func New(config Config) (*Engine, error) {
	var exceptions []exception
	for _, text := range config.AllowPrivate {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		allowed, err := parseException(text)
		if err != nil {
			return nil, &ConfigError{"AllowPrivate", err.Error()}
		}
		exceptions = append(exceptions, allowed)
	}
	e := &Engine{
		guard: newGuard(exceptions), unguarded: newTransport(), log: cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		advise: config.Advise, pageTimeout: pageTimeout, conversions: make(chan struct{}, maxConversions),
		threads: newCache[threadKey, *thread](maxThreads), threadPages: newCache[threadPage, *linkedPage](maxThreadPages),
	}
	var err error
	if e.searcher, err = newSearcher(config, e.unguarded); err != nil {
		return nil, err
	}
	return e, nil
}

// CanSearch reports whether a service was named.
func (e *Engine) CanSearch() bool { return e.searcher != nil }

var errNoService = settingError{"this server has no search service", wire.HintSearch}

// Check makes one small search. Its error says the cause, and which setting mends it.
func (e *Engine) Check(ctx context.Context) error {
	if !e.CanSearch() {
		return e.explain(errNoService)
	}
	_, err := e.searcher.search(ctx, query{text: "wikipedia", count: 1})
	return e.explain(err)
}

// Client returns a client that keeps no cookies, and fails with a *RefusedError
// rather than reach a private address, unless allowAllPrivate is set.
func (e *Engine) Client(allowAllPrivate bool) *http.Client {
	if allowAllPrivate {
		return &http.Client{Transport: e.unguarded, CheckRedirect: checkRedirect}
	}
	return &http.Client{Transport: e.guard, CheckRedirect: checkRedirect}
}

// Close closes the idle connections.
func (e *Engine) Close() {
	e.unguarded.CloseIdleConnections()
	e.guard.direct.CloseIdleConnections()
	e.guard.proxied.CloseIdleConnections()
}
