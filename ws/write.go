package ws

import (
	"net/http"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/internal/wsconn"
)

// sender returns a function that writes a lane's events as one message each. A failure ends the socket.
func (s *socket) sender(lane string) func(events [][]byte) error {
	var ending []byte // takes the place of each event's closing brace
	if lane != "" {
		ending = []byte(`,"stream_id":"` + lane + `"}`) // A lane's name needs no escaping.
	}
	frames := s.raw.frames
	return func(events [][]byte) error {
		return frames.WriteBatch(func(b *wsconn.Batch) {
			for _, event := range events {
				if ending != nil {
					event = event[:len(event)-1]
				}
				b.Add(wsconn.Text|wsconn.Final, event, ending)
			}
		})
	}
}

// refuse sends an error frame, which leaves the socket usable.
func (s *socket) refuse(send func([][]byte) error, err error) {
	_ = send([][]byte{wire.ErrorFrame(s.opts.Advise.Explain(err))}) // A failed write ends the socket.
}

// refuseUpgrade answers a handshake with an error.
func (s *socket) refuseUpgrade(w http.ResponseWriter, e *wire.Error) {
	s.noteFailure(e)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(e.Status)
	_, _ = w.Write(wire.ErrorBody(e)) //nolint:gosec // It is JSON. If this fails the client has gone, and nobody is left to tell.
}

func (s *socket) noteFailure(err error) {
	if s.opts.Failed != nil {
		s.opts.Failed(err)
	}
}
