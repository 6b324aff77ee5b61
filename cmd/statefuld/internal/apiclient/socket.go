package apiclient

import (
	"context"
	"net"
	"net/http/httptrace"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/failure"
)

// A Socket is an open WebSocket, for one goroutine. A context that ends during a call closes it.
type Socket struct {
	conn     *websocket.Conn
	deflater *deflater // nil without deflate
}

// Dial opens a socket. With deflate it compresses as Codex does, if the server agrees.
func (c *Client) Dial(ctx context.Context, url string, deflate bool) (*Socket, error) {
	options := &websocket.DialOptions{HTTPClient: c.httpClient(), HTTPHeader: c.SocketHeader, Host: c.SocketHeader.Get("Host")}
	if deflate {
		options.CompressionMode = websocket.CompressionContextTakeover
	}
	var raw net.Conn
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { raw = got.Conn }})
	conn, reply, err := websocket.Dial(ctx, url, options) //nolint:bodyclose // Dial closes the body.
	switch {
	case err != nil && reply != nil && reply.Body != nil:
		return nil, c.refusal(reply)
	case err != nil:
		return nil, unreachable(err)
	}
	conn.SetReadLimit(c.MaxBody)
	s := &Socket{conn: conn}
	if reply.Header.Get("Sec-WebSocket-Extensions") == "permessage-deflate" {
		s.deflater = newDeflater(raw)
	}
	return s, nil
}

// Send writes one message.
func (s *Socket) Send(ctx context.Context, message []byte) (err error) {
	if s.deflater != nil {
		err = s.deflater.write(message)
	} else {
		err = s.conn.Write(ctx, websocket.MessageText, message)
	}
	if err != nil {
		return unreachable(err)
	}
	return nil
}

// Next reads one event. Even a clean close is a failure, because a turn on a socket must end with its terminal event.
func (s *Socket) Next(ctx context.Context) ([]byte, error) {
	_, event, err := s.conn.Read(ctx)
	if err != nil {
		return nil, failure.Newf(failure.Cut, "the socket gave no whole answer: %v", err)
	}
	return event, nil
}

// Close hangs up with no closing handshake, as Codex does.
func (s *Socket) Close() { _ = s.conn.CloseNow() }
