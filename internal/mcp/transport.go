package mcp

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/statefuld/statefuld/internal/baseurl"
)

// maxMessage bounds one message from a server.
const maxMessage = 16 << 20

var errOtherHost = errors.New("it points to another host, which is not followed; give that address as server_url")

// A transport adds a server's credentials to each request, and sends nothing to any other host.
// To follow a redirect without them would not be enough, because its address may repeat the query.
type transport struct {
	server *server
	next   http.RoundTripper
}

// clientFor returns a client for one server, with the guard of the client that it is given.
func clientFor(s *server, guarded *http.Client) *http.Client {
	next := guarded.Transport
	if next == nil {
		next = http.DefaultTransport
	}
	return &http.Client{Transport: transport{s, next}, CheckRedirect: guarded.CheckRedirect}
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.send(r)
	if last, isWatched := r.Context().Value(lastReplyKey{}).(*atomic.Pointer[reply]); isWatched && r.Method != http.MethodDelete {
		got := reply{err: err}
		if err == nil {
			got.status = response.StatusCode
		}
		last.Store(&got)
	}
	return response, err
}

func (t transport) send(r *http.Request) (*http.Response, error) {
	if !isSameServer(t.server.address, r.URL) {
		if r.Body != nil {
			_ = r.Body.Close()
		}
		return nil, errOtherHost
	}
	r = r.Clone(r.Context())
	if r.URL.RawQuery == "" {
		r.URL.RawQuery = t.server.query
	}
	for name, values := range t.server.header {
		r.Header[name] = values
		if strings.HasSuffix(name, "Idempotency-Key") {
			r.GetBody = nil // With such a header, net/http would send a call again after a lost connection.
		}
	}
	response, err := t.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	// The SDK bounds each event of a stream, but reads any other body whole.
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind != "text/event-stream" || response.StatusCode >= http.StatusMultipleChoices {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
	}
	return response, nil
}

// isSameServer reports whether to is at the origin of from, or at the HTTPS port of the same host.
func isSameServer(from, to *url.URL) bool {
	if !strings.EqualFold(from.Hostname(), to.Hostname()) {
		return false
	}
	isUpgrade := baseurl.Port(from) == "80" && to.Scheme == "https" && baseurl.Port(to) == "443"
	return isUpgrade || from.Scheme == to.Scheme && baseurl.Port(from) == baseurl.Port(to)
}

// A reply is how an HTTP request ended, which the SDK's errors do not tell.
type reply struct {
	status int
	err    error
}

type lastReplyKey struct{}

// watchReplies returns a context, and a function that gives the last reply to a request made under it.
func watchReplies(ctx context.Context) (context.Context, func() reply) {
	last := &atomic.Pointer[reply]{}
	last.Store(&reply{})
	return context.WithValue(ctx, lastReplyKey{}, last), func() reply { return *last.Load() }
}
