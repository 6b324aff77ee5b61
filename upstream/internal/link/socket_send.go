package link

import (
	"time"

	"github.com/statefuld/statefuld/internal/wsconn"
)

// lastWordsTime is how long the reader may go on after a write has failed.
const lastWordsTime = time.Second

// uploadMark is the payload of the pings between the pieces of a large message.
// The pong to one shows that the upstream has read the message up to there.
const uploadMark = "u"

// writePiece writes one frame of a message.
func (s *socket) writePiece(kind wsconn.Kind, payload []byte) error {
	err := s.writeFrame(kind, payload)
	if err != nil || kind&wsconn.Final != 0 {
		// A last piece is no sign of life, as a small message fits into the buffers of a dead link.
		return err
	}
	return s.markProgress()
}

// markProgress follows each piece of a message but the last.
func (s *socket) markProgress() error {
	s.frames.noteLife()
	// Buffers on the way can hold minutes of a slow upload, and a later ping would wait
	// behind all of it. Pings inside the message are answered as the upload goes on.
	return s.writeFrame(wsconn.Ping, []byte(uploadMark))
}

func (s *socket) writeFrame(kind wsconn.Kind, payload []byte) error {
	// An upstream that pings but never reads would otherwise hold the turn for ever.
	stalled := time.AfterFunc(s.pool.endpoint.IdleTimeout, func() { s.end(errNotTaken) })
	err := s.frames.WriteFrame(kind, payload)
	stalled.Stop()
	if err != nil {
		// An upstream that hangs up on a message may have said why. The reader ends the socket after that.
		select {
		case <-s.life.Done():
		case <-time.After(lastWordsTime):
		}
	}
	return err
}
