package doctor

import (
	"context"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/apiclient"
	"github.com/statefuld/statefuld/internal/rawjson"
)

// A socket is a connection in the Responses API's WebSocket mode, or the failure to open one.
type socket struct {
	*endpoint
	conn        *apiclient.Socket
	dialFailure *answer
}

func (e *endpoint) dial(ctx context.Context) *socket {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := e.direct.Dial(ctx, e.urlOf("responses"), false)
	if err != nil {
		return &socket{dialFailure: e.scrubbed(&answer{failure: asFailure(err)})}
	}
	return &socket{endpoint: e, conn: conn}
}

func (s *socket) close() {
	if s.conn != nil {
		s.conn.Close()
	}
}

// create sends a response.create, and reads its answer.
func (s *socket) create(ctx context.Context, r request) *answer {
	if s.dialFailure != nil {
		return s.dialFailure
	}
	return s.call(ctx, func(ctx context.Context) *answer {
		frame := append(rawjson.Object{rawjson.Text("type", "response.create")}, s.body(r)...)
		if err := s.conn.Send(ctx, frame.Raw()); err != nil {
			return &answer{failure: asFailure(err)}
		}
		return readAnswer(func() ([][]byte, error) {
			event, err := s.conn.Next(ctx)
			return [][]byte{event}, err
		})
	})
}

func (s *socket) ask(ctx context.Context, r request) *answer {
	if s.dialFailure != nil {
		return s.dialFailure
	}
	return s.note(s.create(ctx, r))
}
