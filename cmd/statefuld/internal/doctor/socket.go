package doctor

import (
	"context"
	"net/http"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A socket is a connection in the Responses API's WebSocket mode, or the failure to open one.
type socket struct {
	*endpoint
	conn    *websocket.Conn
	failure *answer
}

func (e *endpoint) dial(ctx context.Context) *socket {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	header := e.header()
	header.Set("OpenAI-Beta", "responses_websockets=2026-02-06")
	conn, reply, err := websocket.Dial(ctx, e.base.JoinPath("responses").String(), &websocket.DialOptions{HTTPClient: e.http, HTTPHeader: header}) //nolint:bodyclose // Dial does
	switch {
	case err == nil:
		conn.SetReadLimit(maxBody)
		return &socket{endpoint: e, conn: conn}
	case reply != nil && reply.Body != nil:
		return &socket{failure: e.scrubbed(refusal(reply))}
	}
	return &socket{failure: e.scrubbed(noAnswer(err))}
}

func (s *socket) close() {
	if s.conn != nil {
		_ = s.conn.CloseNow() // as Codex does
	}
}

// create sends a response.create, and reads its answer.
func (s *socket) create(ctx context.Context, r request) *answer {
	if s.failure != nil {
		return s.failure
	}
	return s.call(ctx, func(ctx context.Context) *answer {
		frame := append(rawjson.Object{rawjson.Text("type", "response.create")}, s.body(r)...)
		if err := s.conn.Write(ctx, websocket.MessageText, frame.Raw()); err != nil {
			return noAnswer(err)
		}
		return readAnswer(func() ([][]byte, error) {
			_, event, err := s.conn.Read(ctx)
			if err != nil { // even an EOF: a turn on a socket needs its terminal event
				return nil, wire.Errorf(http.StatusBadGateway, wire.CodeCut, "the socket gave no whole answer: %v", err)
			}
			return [][]byte{event}, nil
		})
	})
}

func (s *socket) ask(ctx context.Context, r request) *answer {
	if s.failure != nil {
		return s.failure
	}
	return s.note(s.create(ctx, r))
}
