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

// keepAlive remembers how long an HTTP/1 server says that it keeps an idle
// connection, which net/http ignores. It is safe for concurrent use.
type keepAlive struct {
	limit atomic.Pointer[time.Duration] // nil until the server has said
}

// learn reads the "Keep-Alive: timeout=N" of a reply, if it has one.
func (k *keepAlive) learn(header http.Header) {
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
