// Package apiclient is the client with which doctor and bench speak the Responses API,
// over HTTP and on a socket. Unlike package upstream it repeats, adapts and repairs
// nothing, because both commands must see what really happens.
package apiclient

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"

	"github.com/statefuld/statefuld/internal/failure"
)

// A Client makes requests, and follows no redirect. Its errors are of type [*failure.Upstream].
type Client struct {
	Transport http.RoundTripper
	MaxBody   int64 // for a reply that is read whole, and for a message on a socket

	Header       http.Header // for a request over HTTP
	SocketHeader http.Header // for a socket's handshake
}

// Send returns the body of a success, which the caller must close.
func (c *Client) Send(ctx context.Context, method, url string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, unreachable(err)
	}
	maps.Copy(request.Header, c.Header)
	request.Host = c.Header.Get("Host")
	reply, err := c.httpClient().Do(request)
	if err != nil {
		return nil, unreachable(err)
	}
	if reply.StatusCode/100 == 2 {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	return nil, c.refusal(reply)
}

// Fetch returns the body of a success, up to MaxBody.
func (c *Client) Fetch(ctx context.Context, method, url string, body []byte) ([]byte, error) {
	reply, err := c.Send(ctx, method, url, body)
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	content, err := io.ReadAll(io.LimitReader(reply, c.MaxBody))
	if err != nil {
		return nil, unreachable(err)
	}
	return content, nil
}

// CloseIdle closes the connections that are kept between requests.
func (c *Client) CloseIdle() { c.httpClient().CloseIdleConnections() }

func (c *Client) httpClient() *http.Client {
	return &http.Client{Transport: c.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (c *Client) refusal(reply *http.Response) error {
	words, _ := io.ReadAll(io.LimitReader(reply.Body, c.MaxBody)) // If the body breaks off, the status and what came still tell the failure.
	return failure.ReadReply(reply.StatusCode, reply.Header, words)
}

func unreachable(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // Leave out the URL, because its query may hold a key.
	}
	return failure.Newf(failure.Unreachable, "%v", err)
}
