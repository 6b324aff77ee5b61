package link

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wsconn"
)

// dial opens a socket, whose goroutines have yet to be started.
func (p *socketPool) dial(ctx context.Context, header http.Header) (*socket, error) {
	s, h := newSocket(p), &handshake{pool: p}
	// The endpoint knows the URL. The library's errors would show it, with any key in its query.
	ws, reply, err := websocket.Dial(ctx, "http://upstream", &websocket.DialOptions{ //nolint:bodyclose // The body is the socket.
		HTTPClient:      &http.Client{Transport: h},
		HTTPHeader:      header,
		Subprotocols:    wsconn.Subprotocols(),
		CompressionMode: websocket.CompressionContextTakeover,
		OnPingReceived:  s.onPing,
		OnPongReceived:  s.onPong,
	})
	switch {
	case h.failure != nil:
		return nil, h.failure
	case err != nil:
		return nil, failure.Newf(failure.Broken, "The upstream's WebSocket handshake is not valid: %s.", p.endpoint.Scrub(err.Error()))
	}
	ws.SetReadLimit(-1) // The reader has its own limit, which gives a clearer error.
	s.ws, s.frames, s.protocol = ws, h.frames, wsconn.ProtocolOf(ws.Subprotocol())
	if !s.isShared() {
		s.writer = wsconn.NewMessageWriter(reply.Header, s.writePiece)
	}
	return s, nil
}

// A handshake sends the library's request through the endpoint, and hands the
// library a frameConn in place of the connection.
type handshake struct {
	pool    *socketPool
	frames  *frameConn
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
	h.frames = newFrameConn(conn)
	reply.Body = h.frames
	return reply, nil
}
