package ws

import (
	"context"
	"net/http"
	"slices"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/wire"
)

// send writes events as one message each. Most of an event's cost is its system
// call, so they share one. A failure ends the socket.
func (s *socket) send(lane string, events [][]byte) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	s.link.hold()
	err := s.writeMessages(lane, events)
	if flushErr := s.link.release(); err == nil {
		err = flushErr
	}
	if err != nil {
		_ = s.link.Close() // the reader notices, and ends the rest
	}
	return err
}

func (s *socket) writeMessages(lane string, events [][]byte) error {
	var tagged []byte
	for _, event := range events {
		if lane != "" { // whose name needs no escaping
			tagged = append(slices.Grow(tagged[:0], len(event)+len(lane)+16), event[:len(event)-1]...)
			tagged = append(append(append(tagged, `,"stream_id":"`...), lane...), `"}`...)
			event = tagged
		}
		// The link bounds the wait. A context that ended would kill the socket.
		if err := s.conn.Write(context.Background(), websocket.MessageText, event); err != nil {
			return err
		}
	}
	return nil
}

// refuse sends an error frame, which leaves the socket usable.
func (s *socket) refuse(lane string, err error) {
	_ = s.send(lane, [][]byte{wire.ErrorFrame(wire.Advisor(s.opts.Advise).Explain(err))}) // a failed write ends the socket
}

// refuseUpgrade answers a handshake with an error.
func (s *socket) refuseUpgrade(w http.ResponseWriter, e *Error) {
	s.noteFailure(e)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(e.Status)
	_, _ = w.Write(wire.ErrorBody(e)) // If this fails the client has gone, and nobody is left to tell.
}

func (s *socket) noteFailure(err error) {
	if s.opts.Failed != nil {
		s.opts.Failed(err)
	}
}
