package report

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"strings"
)

// A Trace leads from a reply to the log lines about its request.
type Trace struct {
	// RequestID is our name for the request, which its reply carries. The turns of
	// a socket share that of the handshake.
	RequestID string
	// proxyID is the name that the request came with. Anyone can choose it, so it
	// never takes the place of ours.
	proxyID string
}

// NewTrace names a request that came with these headers.
func NewTrace(header http.Header) Trace {
	return Trace{RequestID: "req_" + strings.ToLower(rand.Text()), proxyID: cut(header.Get("X-Request-Id"), maxName)}
}

// Attr returns the keys for a log line. It has no name itself, so they are not nested.
func (t Trace) Attr() slog.Attr {
	var keys attrs
	keys.text("request_id", t.RequestID)
	keys.text("proxy_request_id", t.proxyID)
	return slog.GroupAttrs("", keys...)
}

type traceKey struct{}

// WithTrace returns the context for a request with this trace.
func WithTrace(ctx context.Context, t Trace) context.Context {
	return context.WithValue(ctx, traceKey{}, t)
}

// TraceOf returns the trace of a request's context, or the zero one.
func TraceOf(ctx context.Context) Trace {
	t, _ := ctx.Value(traceKey{}).(Trace)
	return t
}
