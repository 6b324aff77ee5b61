package ws

import (
	"net/http"
	"slices"

	"github.com/statefuld/statefuld/internal/wire"
)

// send writes events as one message each. A failure ends the socket.
func (s *socket) send(lane string, events [][]byte) error {
	if lane != "" {
		events = inLane(lane, events)
	}
	return s.raw.exclusively(func() error { return s.raw.writeMessages(events) })
}

// inLane returns copies of some events that name their lane. Its name needs no escaping.
func inLane(lane string, events [][]byte) [][]byte {
	ending := []byte(`,"stream_id":"` + lane + `"}`)
	tagged := make([][]byte, len(events))
	for i, event := range events {
		tagged[i] = slices.Concat(event[:len(event)-1], ending)
	}
	return tagged
}

// refuse sends an error frame, which leaves the socket usable.
func (s *socket) refuse(lane string, err error) {
	_ = s.send(lane, [][]byte{wire.ErrorFrame(s.opts.Internal.Advise.Explain(err))}) // A failed write ends the socket.
}

// refuseUpgrade answers a handshake with an error.
func (s *socket) refuseUpgrade(w http.ResponseWriter, e *Error) {
	s.noteFailure(e)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(e.Status)
	_, _ = w.Write(wire.ErrorBody(e)) // If this fails the client has gone, and nobody is left to tell.
}

func (s *socket) noteFailure(err error) {
	if s.opts.Internal.Failed != nil {
		s.opts.Internal.Failed(err)
	}
}
