package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// maxSends bounds the tries to get one request to the server.
const maxSends = 4

var errNeverTaken = fmt.Errorf("it turned the request away unread %d times", maxSends)

// A delivery gets one request to the server. A call costs money, so it is sent
// again only if it provably never arrived: a kept connection closed before a
// byte was written, or an HTTP/2 server said REFUSED_STREAM or GOAWAY.
type delivery struct {
	endpoint   *Endpoint
	sends      int
	connecting bool // a connection has been asked for, and has not come
}

// send returns the reply to a request. content is its body, or nil.
func (d *delivery) send(ctx context.Context, request *http.Request, content *rawjson.Body) (*http.Response, error) {
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GetConn: func(string) { d.connecting = true }, GotConn: d.gotConn})
	for {
		try := request.WithContext(ctx)
		if content != nil {
			try.Body, try.ContentLength = content.Reader(), content.Len()
			// The transport calls GetBody when it knows that it is safe to send again.
			try.GetBody = func() (io.ReadCloser, error) {
				if d.sends >= maxSends {
					return nil, errNeverTaken
				}
				return content.Reader(), nil
			}
		}
		reply, err := d.endpoint.http.Do(try)
		if !closedWhileIdle(err) || d.sends >= maxSends {
			return reply, err
		}
	}
}

// gotConn is called just before each try is written. A connection that the
// server may be about to close is closed here first. The write then fails with
// nothing sent, and the transport takes a new connection.
func (d *delivery) gotConn(conn httptrace.GotConnInfo) {
	d.connecting = false
	d.sends++
	if d.endpoint.keepAlive.isStale(conn) {
		_ = conn.Conn.Close() // It is being thrown away, so an error changes nothing.
		// The transport offers its freshest connection, so the others are stale too.
		d.endpoint.http.CloseIdleConnections()
	}
}

// foundNoConnection reports whether send failed with err for want of a
// connection.
func (d *delivery) foundNoConnection(err error) bool {
	return d.connecting && !isBadCertificate(err)
}

// isBadCertificate reports whether a certificate did not verify. Unlike other
// failures to connect, that will not pass with time.
func isBadCertificate(err error) bool {
	_, is := errors.AsType[*tls.CertificateVerificationError](err)
	return is
}

// closedWhileIdle reports whether the server closed a kept connection between
// its leaving the pool and the first write. net/http does not send a POST again
// after that, and does not export the error.
func closedWhileIdle(err error) bool {
	return err != nil && strings.HasSuffix(err.Error(), "http: server closed idle connection")
}
