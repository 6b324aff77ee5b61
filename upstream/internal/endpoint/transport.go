package endpoint

import (
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/http2"

	"github.com/statefuld/statefuld/internal/rawjson"
)

const (
	// An HTTP/1 server closes an idle connection without warning, and a request
	// that crosses the close is lost. uvicorn does so after five seconds.
	idleHTTP1 = 4 * time.Second
	// An HTTP/2 server says which requests it has not read, so nothing is lost.
	idleHTTP2 = 90 * time.Second
)

func newHTTPClient() *http.Client {
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dial,
		TLSHandshakeTimeout: 15 * time.Second,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: time.Minute},
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     idleHTTP1,
		DisableCompression:  true, // a compressing gateway holds deltas back
	}
	useHTTP2(transport)
	return &http.Client{
		Transport: transport,
		// A redirect would turn the POST into a GET, or take the key elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// useHTTP2 gives a new transport the HTTP/2 of x/net. The copy in Go 1.26 repeats
// a request that is reset with PROTOCOL_ERROR, although the server may have run
// it, and has no idle timeout apart from that of HTTP/1.
//
//nolint:staticcheck // What replaces these deprecated names has those two faults.
func useHTTP2(transport *http.Transport) {
	h2, err := http2.ConfigureTransports(transport)
	if err != nil {
		panic(err) // It fails only on a transport that has HTTP/2 already.
	}
	h2.IdleConnTimeout = idleHTTP2
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 15 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return gatheringConn{conn}, nil
}

// A gatheringConn hands a body's slices to the kernel as they are. Without TLS,
// net/http offers it the body in the way that it offers a file for sendfile.
type gatheringConn struct{ net.Conn }

func (c gatheringConn) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if content, ok := limited.R.(*rawjson.BodyReader); ok { // The limit is the length of the body, so it needs no enforcing.
			return content.WriteTo(c.Conn)
		}
	}
	return io.Copy(c.Conn, r)
}
