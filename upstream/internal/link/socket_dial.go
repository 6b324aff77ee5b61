package link

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/subprotocol"
)

// dial opens a socket, whose goroutines have yet to be started.
func (p *Pool) dial(ctx context.Context, header http.Header) (*Conn, error) {
	c, h := newConn(p), &handshake{pool: p}
	// The endpoint knows the URL. The library's errors would show it, with any key in its query.
	ws, reply, err := websocket.Dial(ctx, "http://upstream", &websocket.DialOptions{ //nolint:bodyclose // The body is the socket.
		HTTPClient:      &http.Client{Transport: h},
		HTTPHeader:      header,
		Subprotocols:    []string{subprotocol.Name},
		CompressionMode: websocket.CompressionContextTakeover,
		OnPingReceived:  c.onPing,
		OnPongReceived:  c.onPong,
	})
	switch {
	case h.failure != nil:
		return nil, h.failure
	case err != nil:
		return nil, failure.Newf(failure.Broken, "The upstream's WebSocket handshake is not valid: %s.", p.endpoint.Scrub(err.Error()))
	}
	ws.SetReadLimit(-1) // The reader has its own limit, which gives a clearer error.
	c.ws, c.line, c.writer = ws, h.line, newMessageWriter(reply.Header, c.writePiece)
	return c, nil
}

// A handshake sends the library's request through the endpoint, and hands the
// library a line in place of the connection.
type handshake struct {
	pool    *Pool
	line    *line
	failure error // as the endpoint gave it
}

func (h *handshake) RoundTrip(request *http.Request) (*http.Response, error) {
	reply, err := h.pool.endpoint.Upgrade(request.Context(), "responses", request.Header, h.pool.timing.dial)
	if err != nil {
		h.failure = err
		return nil, err
	}
	conn, ok := reply.Body.(io.ReadWriteCloser)
	if !ok {
		_ = reply.Body.Close() // It is being thrown away, so an error changes nothing.
		return nil, errors.New("the reply names no protocol to switch to")
	}
	h.line = newLine(conn)
	reply.Body = h.line
	return reply, nil
}
