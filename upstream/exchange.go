package upstream

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// A connection is used again only if its body was read to the end, which comes
// just after the terminal event. Some servers never send it.
const drainTime, drainBytes = 500 * time.Millisecond, 64 << 10

var errSilent = errors.New("the upstream is silent")

// An exchange is one HTTP request and its reply. Reading it gives the body.
type exchange struct {
	client *Client
	reply  *http.Response

	ctx      context.Context
	cancel   context.CancelCauseFunc
	detach   func() bool // stops the caller's context from ending ctx
	patience time.Duration
	silence  *time.Timer // runs only while we wait for the upstream
	ended    bool        // the body has been read to its end, or has failed
}

func (c *Client) exchange(caller context.Context, method, path string, header http.Header, body *lower.Body) (*exchange, error) {
	x := &exchange{client: c, patience: c.opts.IdleTimeout}
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(caller))
	x.ctx, x.cancel = ctx, cancel
	x.detach = context.AfterFunc(caller, func() { cancel(context.Cause(caller)) })
	// The runtime keeps a stopped timer for a while, so it must not refer to x and its body.
	x.silence = time.AfterFunc(x.patience, func() { cancel(errSilent) })
	defer x.silence.Stop()

	request := (&http.Request{Method: method, URL: c.base.JoinPath(path), Header: header, Host: header.Get("Host")}).WithContext(x.ctx)
	request.Close = c.hangsUp.Load()
	if body != nil {
		// With GetBody, net/http starts again if a kept connection closes before a byte is written.
		request.GetBody = func() (io.ReadCloser, error) { return body.Reader(), nil }
		request.Body, request.ContentLength = body.Reader(), body.Len()
	}
	var err error
	if x.reply, err = c.http.Do(request); err != nil { //nolint:bodyclose // close does
		defer x.cancel(nil)
		x.detach()
		return nil, c.broken(x, err)
	}
	// llama.cpp promises keep-alive, and closes just after each stream. A call
	// that took the connection in between would fail, and may not be repeated.
	if x.reply.Header.Get("Server") == "llama.cpp" {
		c.hangsUp.Store(true)
	}
	return x, nil
}

func (x *exchange) Read(p []byte) (int, error) {
	x.silence.Reset(x.patience)
	defer x.silence.Stop()
	n, err := x.reply.Body.Read(p)
	x.ended = err != nil
	return n, err
}

// close never waits for the upstream.
func (x *exchange) close() {
	release := func() {
		_ = x.reply.Body.Close() // nothing is left to learn from it
		if x.cancel(nil); x.client.hangsUp.Load() {
			x.client.http.CloseIdleConnections() // those from before we knew
		}
	}
	if !x.detach() || x.ended || x.client.hangsUp.Load() {
		release()
		return
	}
	x.client.drains.Go(func() {
		defer release()
		x.silence.Reset(drainTime)
		defer x.silence.Stop()
		_, _ = io.CopyN(io.Discard, x.reply.Body, drainBytes)
	})
}
