package ws

import (
	"net/http"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// steer answers a response.steer. noRoom is set if only the frame's outline has been kept.
func (s *socket) steer(r Request, noRoom error) {
	var err error
	switch {
	case s.opts.Steer == nil:
		err = wire.Errorf(http.StatusBadRequest, wire.CodeCannotSteer, "This server cannot steer a response. Send the input in the next response.create.")
	case noRoom != nil && rawjson.Value(r.Frame).Get("input") == nil:
		err = wire.Errorf(http.StatusBadRequest, wire.CodeTooManySteers, "The server has no room for this input just now. Send it again.")
	default:
		err = s.opts.Steer(r.Frame)
	}
	if err != nil {
		s.noteFailure(err)
		_ = r.Send([][]byte{wire.ReadSteer(r.Frame).Failed(wire.AsError(err)).Numbered(0)}) // A failed write ends the socket.
	}
}

// inject answers a response.inject.
func (s *socket) inject(r Request) {
	var err error = wire.Errorf(http.StatusBadRequest, wire.CodeResponseNotFound, "No response here takes injected input. Send it in the next response.create.")
	if s.opts.Inject != nil {
		err = s.opts.Inject(r.Frame)
	}
	if err != nil {
		s.noteFailure(err)
		_ = r.Send([][]byte{wire.InjectFailed(r.Frame, wire.AsError(err)).Numbered(0)}) // A failed write ends the socket.
	}
}
