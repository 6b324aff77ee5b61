package httpapi

import (
	"net/http"

	"github.com/statefuld/statefuld/internal/wire"
)

// steer lets a response.steer in as it would a request, since it leads to another call to a model.
func (s *socket) steer(frame []byte) error {
	r := s.handshake
	if _, err := r.server.gate.admit(r.Request()); err != nil {
		return err
	}
	select {
	case <-r.group.draining:
		return wire.Errorf(http.StatusServiceUnavailable, wire.CodeNotActive, "statefuld is shutting down. Send the input in the next response.create.")
	default:
		return s.turns.Steer(frame)
	}
}
