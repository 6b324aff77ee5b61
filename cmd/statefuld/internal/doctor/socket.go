package doctor

import (
	"context"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
)

// A socket is a connection in the Responses API's WebSocket mode, or the failure to open one.
type socket struct {
	*endpoint
	conn        *websocket.Conn
	dialFailure *answer
}

func (e *endpoint) dial(ctx context.Context) *socket {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	header := e.header()
	header.Set("OpenAI-Beta", "responses_websockets=2026-02-06")
	conn, reply, err := websocket.Dial(ctx, e.base.JoinPath("responses").String(), &websocket.DialOptions{HTTPClient: e.http, HTTPHeader: header, Host: header.Get("Host")}) //nolint:bodyclose // Dial closes the body.
	switch {
	case err == nil:
		conn.SetReadLimit(maxBody)
		return &socket{endpoint: e, conn: conn}
	case reply != nil && reply.Body != nil:
		return &socket{dialFailure: e.scrubbed(failedReply(reply))}
	}
	return &socket{dialFailure: e.scrubbed(noAnswer(err))}
}

func (s *socket) close() {
	if s.conn != nil {
		_ = s.conn.CloseNow() // Codex also closes without a handshake.
	}
}

// create sends a response.create, and reads its answer.
func (s *socket) create(ctx context.Context, r request) *answer {
	if s.dialFailure != nil {
		return s.dialFailure
	}
	return s.call(ctx, func(ctx context.Context) *answer {
		frame := append(rawjson.Object{rawjson.Text("type", "response.create")}, s.body(r)...)
		if err := s.conn.Write(ctx, websocket.MessageText, frame.Raw()); err != nil {
			return noAnswer(err)
		}
		return readAnswer(func() ([][]byte, error) {
			_, event, err := s.conn.Read(ctx)
			if err != nil { // Even an EOF is a failure, because a turn on a socket must end with its terminal event.
				return nil, failure.Newf(failure.Cut, "the socket gave no whole answer: %v", err)
			}
			return [][]byte{event}, nil
		})
	})
}

func (s *socket) ask(ctx context.Context, r request) *answer {
	if s.dialFailure != nil {
		return s.dialFailure
	}
	return s.note(s.create(ctx, r))
}
