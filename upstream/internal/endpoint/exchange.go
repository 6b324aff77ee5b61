package endpoint

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/trace"
)

// A connection can be used again only if its reply was read to the end, which
// comes just after the terminal event. Some servers never send that end, so the
// wait for it is short.
const drainTime, drainBytes = 500 * time.Millisecond, 64 << 10

var errSilent = errors.New("the upstream is silent")

// An exchange is one HTTP request and its reply. Reading it gives the reply's body.
type exchange struct {
	endpoint *Endpoint
	delivery *delivery
	reply    *http.Response
	tap      *trace.Tap // may be nil

	// ctx ends with the caller's context until detach is called. After that it
	// lives on, so that the rest of the reply can be read once the turn is over.
	ctx    context.Context
	cancel context.CancelCauseFunc
	detach func() bool

	patience patience
	silence  *watchdog
	ended    bool // the body has been read to its end, or has failed
}

// exchange sends a request, and returns once its reply has a status of success.
func (e *Endpoint) exchange(caller context.Context, method string, to *url.URL, heads *Heads, content *rawjson.Body) (*exchange, error) {
	x := e.newExchange(caller)
	x.silence.begin(time.Now().Add(e.IdleTimeout))
	request := &http.Request{Method: method, URL: to, Header: heads.Request, Host: heads.Request.Get("Host"), Close: e.keepAlive.closesEarly.Load()}
	reply, err := x.delivery.send(x.ctx, request, content) //nolint:bodyclose // x.close does
	x.silence.stop()
	if err != nil {
		defer x.cancel(nil)
		x.detach()
		return nil, x.broken(err)
	}
	x.reply, x.tap = reply, heads.Tap
	x.tap.HearStatus(reply.StatusCode)
	e.keepAlive.learn(reply.Header)
	e.noteReply(heads, reply.Header)
	if reply.StatusCode/100 != 2 {
		defer x.close()
		return nil, x.unsuccessful()
	}
	return x, nil
}

func (e *Endpoint) newExchange(caller context.Context) *exchange {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(caller))
	return &exchange{
		endpoint: e, delivery: &delivery{endpoint: e}, ctx: ctx, cancel: cancel,
		patience: patience{idle: e.IdleTimeout, silence: e.IdleTimeout},
		detach:   context.AfterFunc(caller, func() { cancel(context.Cause(caller)) }),
		// The runtime keeps a stopped timer for a while, so its function must not
		// refer to the exchange, and through it to the request's large body.
		silence: &watchdog{expire: func() { cancel(errSilent) }},
	}
}

func (x *exchange) Read(p []byte) (int, error) {
	wait, began := x.patience.nextRead(), time.Now()
	if wait <= 0 { // A read that never has to wait could outrun the timer.
		x.cancel(errSilent)
		return 0, errSilent
	}
	x.silence.begin(began.Add(wait))
	defer x.silence.end()
	n, err := x.reply.Body.Read(p)
	x.tap.Hear(p[:n])
	x.ended = err != nil
	x.patience.sinceOutput += time.Since(began)
	return n, err
}

// close never waits for the upstream. If the connection can be used again, the
// rest of the reply is read in a goroutine that the endpoint waits for.
func (x *exchange) close() {
	callerIsGone := !x.detach()
	if callerIsGone || x.ended || x.endpoint.keepAlive.closesEarly.Load() {
		x.release()
		return
	}
	x.endpoint.Drains.Go(func() {
		defer x.release()
		x.silence.begin(time.Now().Add(drainTime))
		_, _ = io.CopyN(io.Discard, x.reply.Body, drainBytes)
	})
}

func (x *exchange) release() {
	x.silence.stop()
	_ = x.reply.Body.Close() // The reply has been dealt with, so an error here changes nothing.
	x.cancel(nil)
	if x.endpoint.keepAlive.closesEarly.Load() {
		// Some connections may have been kept before we knew the server's habit.
		x.endpoint.http.CloseIdleConnections()
	}
}
