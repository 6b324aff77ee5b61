package endpoint

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wire"
)

// Upgrade sends the handshake of a WebSocket, whose fields are in header, to a path
// under the base URL. It returns a reply that switches protocols. Its body is the
// connection, which outlives ctx and belongs to the caller.
func (e *Endpoint) Upgrade(ctx context.Context, path string, header http.Header, patience time.Duration) (*http.Response, error) {
	x := e.newExchange(ctx)
	x.silence.begin(time.Now().Add(patience))
	request := &http.Request{Method: http.MethodGet, URL: e.Base.JoinPath(path), Header: header, Host: header.Get("Host")}
	reply, err := x.delivery.send(x.ctx, request, nil)
	x.silence.stop()
	if err == nil && reply.StatusCode != http.StatusSwitchingProtocols {
		x.reply = reply
		defer x.close()
		return nil, x.notUpgraded()
	}
	defer x.cancel(nil)
	x.detach()
	switch {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(context.Cause(x.ctx), errSilent):
		err = fmt.Errorf("no answer came within %v", patience)
	}
	// A handshake asks the model nothing, so it is never billed, however far it got.
	return nil, e.unreachable(err, !isBadCertificate(err))
}

// notUpgraded classifies a reply to a handshake that does not switch protocols.
func (x *exchange) notUpgraded() *failure.Upstream {
	if x.reply.StatusCode/100 != 2 {
		return x.unsuccessful()
	}
	return failure.Newf(failure.Broken, "The upstream answered %d and opened no WebSocket.", x.reply.StatusCode).With(wire.HintBaseURL)
}
