package ws

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// read handles messages until the connection ends. It goes on while turns run,
// to see a hang-up, an interrupt or a ping.
func (s *socket) read(ctx context.Context) {
	for {
		before := s.raw.read.Load()
		// Cancelling a read would kill the socket before its last events are out.
		kind, source, err := s.conn.Reader(context.WithoutCancel(ctx))
		if err != nil {
			return
		}
		m, err := s.receive(s.decompressed(kind, source))
		if err != nil {
			s.closeIfUnreadable(err)
			return
		}
		m.wireSize = s.raw.read.Load() - before
		s.handle(ctx, m)
	}
}

// A message is what was kept of one from the client.
type message struct {
	frame    rawjson.Value // only its outline, if it is too large or there was no room
	wireSize int64
	tooLarge bool
	noRoom   error // the refusal of the Meter hook
	release  func()
}

// receive reads a message to its end. An error ends the socket.
func (s *socket) receive(source io.Reader) (message, error) {
	s.raw.beginMessage()
	defer s.raw.endMessage()
	metered, release := source, func() {}
	if s.opts.Meter != nil {
		metered, release = s.opts.Meter(source)
	}
	frame, err := io.ReadAll(io.LimitReader(metered, s.opts.MaxMessageSize+1))
	size := int64(len(frame))
	if err == nil && size <= s.opts.MaxMessageSize {
		return message{frame: bytes.TrimPrefix(frame, []byte("\uFEFF")), release: release}, nil
	}
	release()
	if _, refused := errors.AsType[*wire.Error](err); err != nil && !refused {
		return message{}, err
	}
	var short outline
	_, _ = short.Write(frame) // It never fails.
	rest, readErr := io.Copy(&short, source)
	return message{frame: short.object(), tooLarge: size+rest > s.opts.MaxMessageSize, noRoom: err, release: func() {}}, readErr
}
