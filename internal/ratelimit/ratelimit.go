// Package ratelimit carries an upstream's rate-limit headers to the client's reply.
// They travel in a context, as the hooks of net/http/httptrace do, so that
// nothing between the two has to pass them on.
package ratelimit

import (
	"context"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
)

// maxSize bounds the bytes that are passed on. nginx fails a reply whose head is over 4 KiB.
const maxSize = 2 << 10

// Latest holds the headers of the last reply that an upstream gave to one
// request's calls. It is safe for concurrent use.
type Latest struct {
	header atomic.Pointer[http.Header]
}

type latestKey struct{}

// Watch returns a context whose calls are noted.
func Watch(ctx context.Context) (context.Context, *Latest) {
	latest := &Latest{}
	return context.WithValue(ctx, latestKey{}, latest), latest
}

// Note keeps the rate-limit headers of a reply in place of any earlier ones, if
// ctx is watched. A nil header only forgets those.
func Note(ctx context.Context, reply http.Header) {
	latest, isWatched := ctx.Value(latestKey{}).(*Latest)
	if !isWatched {
		return
	}
	kept, size := http.Header{}, 0
	for name := range reply {
		if strings.HasPrefix(name, "X-Ratelimit-") || strings.HasPrefix(name, "Anthropic-Ratelimit-") {
			kept.Set(name, reply.Get(name))
			size += len(name) + len(": \r\n") + len(reply.Get(name))
		}
	}
	if size > maxSize {
		kept = nil
	}
	latest.header.Store(&kept)
}

// CopyTo adds the headers to those of the client's reply.
func (l *Latest) CopyTo(header http.Header) {
	if kept := l.header.Load(); kept != nil {
		maps.Copy(header, *kept)
	}
}
