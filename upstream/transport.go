package upstream

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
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
	return wideConn{conn}, nil
}

// A wideConn sends a body in fewer system calls than net/http's 32 KiB make.
type wideConn struct{ net.Conn }

var wideBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

func (c wideConn) ReadFrom(body io.Reader) (int64, error) {
	buffer, _ := wideBuffers.Get().(*[256 << 10]byte)
	defer wideBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, body, buffer[:])
}
