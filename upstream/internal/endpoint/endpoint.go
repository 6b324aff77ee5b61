// Package endpoint carries requests to an upstream over HTTP. It keeps the
// connections, notices silence, and reports whatever goes wrong as a classified
// failure with no secret in it. It knows nothing of what the requests mean.
package endpoint

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Config describes an endpoint. Every field but the secrets is required.
type Config struct {
	Base         *url.URL
	IdleTimeout  time.Duration // the silence after which a call fails
	MaxEventSize int64
	// Drains has the goroutines that read closed replies to their end. Its owner waits for them.
	Drains *sync.WaitGroup

	// Keys and Header are what the operator gave to be sent. They are here so that
	// they can be removed from the upstream's messages.
	Keys   []string
	Header http.Header
	// PassesClientsKey says that calls are made with each client's own key.
	PassesClientsKey bool
}

// Endpoint is one upstream's base URL. It is safe for concurrent use.
type Endpoint struct {
	Config
	http    *http.Client
	secrets atomic.Pointer[secrets]

	keepAlive keepAlive
}

// New returns an endpoint. It makes no connection yet.
func New(c Config) *Endpoint {
	e := &Endpoint{Config: c, http: newHTTPClient()}
	e.secrets.Store(newSecrets(c, nil))
	return e
}

// CloseIdle closes the connections that no call is using.
func (e *Endpoint) CloseIdle() { e.http.CloseIdleConnections() }

// Stream posts a JSON body to a path under the base URL, and returns the events
// of the reply once its status says that the call was accepted.
func (e *Endpoint) Stream(ctx context.Context, path string, heads *Heads, content *rawjson.Body) (*Events, error) {
	heads.Request.Set("Content-Type", "application/json")
	heads.Request.Set("Accept", "text/event-stream")
	x, err := e.exchange(ctx, http.MethodPost, e.Base.JoinPath(path), heads, content)
	if err != nil {
		return nil, err
	}
	return newEvents(x), nil
}

// Get returns up to limit bytes of what is at a path under the base URL.
// query is added to that of the base URL, and may be empty.
func (e *Endpoint) Get(ctx context.Context, path, query string, header http.Header, limit int64) ([]byte, error) {
	to := e.Base.JoinPath(path)
	to.RawQuery = strings.Trim(to.RawQuery+"&"+query, "&")
	return e.fetch(ctx, http.MethodGet, to, &Heads{Request: header}, nil, limit)
}

// Post posts a JSON body to a path under the base URL, and returns a reply that
// is known to be short.
func (e *Endpoint) Post(ctx context.Context, path string, heads *Heads, content *rawjson.Body) ([]byte, error) {
	const limit = 1 << 20 // The longest is that to a standalone search, with 192 KiB of text.
	heads.Request.Set("Content-Type", "application/json")
	heads.Request.Set("Accept", "application/json")
	return e.fetch(ctx, http.MethodPost, e.Base.JoinPath(path), heads, content, limit)
}

func (e *Endpoint) fetch(ctx context.Context, method string, to *url.URL, heads *Heads, content *rawjson.Body, limit int64) ([]byte, error) {
	x, err := e.exchange(ctx, method, to, heads, content)
	if err != nil {
		return nil, err
	}
	defer x.close()
	reply, err := io.ReadAll(io.LimitReader(x, limit))
	if err != nil {
		return nil, x.broken(err)
	}
	return reply, nil
}
