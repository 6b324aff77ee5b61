package endpoint

import (
	"crypto/tls"
	"net/http"
	"net/http/httptrace"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// keepAliveMargin allows for the time that a reply and the next request are on their way.
const keepAliveMargin = time.Second

var keepAliveTimeout = regexp.MustCompile(`(?i)(?:^|[,;\s])timeout\s*=\s*"?(\d+)`)

// earlyClosers are the servers, by their Server header, that promise keep-alive but close
// the connection just after each stream. A call that took the connection in between would
// fail, and may not be repeated.
var earlyClosers = map[string]bool{"llama.cpp": true}

// keepAlive remembers how long an HTTP/1 server keeps an idle connection, which
// net/http does not. It is safe for concurrent use.
type keepAlive struct {
	limit       atomic.Pointer[time.Duration] // nil until the server has said
	closesEarly atomic.Bool                   // its connections are good for only one call
}

// learn reads which server a reply is from, and its "Keep-Alive: timeout=N" if it has one.
func (k *keepAlive) learn(header http.Header) {
	if earlyClosers[header.Get("Server")] {
		k.closesEarly.Store(true)
	}
	match := keepAliveTimeout.FindStringSubmatch(strings.Join(header["Keep-Alive"], ","))
	if match == nil {
		return
	}
	seconds, _ := strconv.ParseUint(match[1], 10, 16) // Too large a number gives the largest.
	timeout := time.Duration(seconds) * time.Second
	k.limit.Store(new(max(timeout-keepAliveMargin, timeout/2)))
}

// isStale reports whether the server may close a connection before a request reaches it.
func (k *keepAlive) isStale(conn httptrace.GotConnInfo) bool {
	limit := k.limit.Load()
	if limit == nil || !conn.WasIdle || conn.IdleTime < *limit {
		return false
	}
	secure, isTLS := conn.Conn.(*tls.Conn)
	return !isTLS || secure.ConnectionState().NegotiatedProtocol != "h2"
}
