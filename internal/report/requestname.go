package report

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"strings"
)

// A RequestName leads from a reply to the log lines about its request.
type RequestName struct {
	// RequestID is our name for the request, which its reply carries. The turns of
	// a socket share that of the handshake.
	RequestID string
	// proxyID is the name that the request came with. Anyone can choose it, so it
	// never takes the place of ours.
	proxyID string
}

// NewRequestName names a request that came with these headers.
func NewRequestName(header http.Header) RequestName {
	return RequestName{RequestID: "req_" + strings.ToLower(rand.Text()), proxyID: cut(header.Get("X-Request-Id"), maxName)}
}

// Attr returns the keys for a log line. It has no name itself, so they are not nested.
//
// The reference of the log is written from this list:
//   - request_id: The reply's `x-request-id`. All turns on a socket have the id of its handshake. A background response has
//     the id of the request that began it.
//   - proxy_request_id: The `X-Request-Id` that the request came with, up to 100 characters.
func (n RequestName) Attr() slog.Attr {
	var keys attrs
	keys.text("request_id", n.RequestID)
	keys.text("proxy_request_id", n.proxyID)
	return slog.GroupAttrs("", keys...)
}

type requestNameKey struct{}

// WithRequestName returns the context for a request with this name.
func WithRequestName(ctx context.Context, n RequestName) context.Context {
	return context.WithValue(ctx, requestNameKey{}, n)
}

// RequestNameOf returns the name of a request's context, or the zero one.
func RequestNameOf(ctx context.Context) RequestName {
	n, _ := ctx.Value(requestNameKey{}).(RequestName)
	return n
}
