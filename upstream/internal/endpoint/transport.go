package endpoint

import (
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/upstream/internal/body"
)

func newHTTPClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         dial,
			TLSHandshakeTimeout: 15 * time.Second,
			ForceAttemptHTTP2:   true,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: time.Minute},
			MaxIdleConnsPerHost: 256,
			IdleConnTimeout:     90 * time.Second,
			DisableCompression:  true, // a compressing gateway holds deltas back
		},
		// A redirect would turn the POST into a GET, or take the key elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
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
		if content, ok := limited.R.(*body.Reader); ok { // The limit is the length of the body, so it needs no enforcing.
			return content.WriteTo(c.Conn)
		}
	}
	return io.Copy(c.Conn, r)
}
