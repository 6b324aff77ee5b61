package ws

import (
	"context"
	"io"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/wsconn"
)

// read handles messages until the connection ends. It goes on while turns run,
// to see a hang-up, an interrupt or a ping.
func (s *socket) read(ctx context.Context) {
	var records *link
	if s.protocol >= wsconn.LinkV2 {
		records = newLink(s)
		defer records.closeLanes()
	}
	for {
		before := s.raw.read.Load()
		// Cancelling a read would kill the socket before its last events are out.
		kind, source, err := s.conn.Reader(context.WithoutCancel(ctx))
		switch {
		case err != nil:
			return
		case records != nil && kind == websocket.MessageBinary:
			err = records.readRecord(ctx, source, before)
		default:
			err = s.readWhole(ctx, s.decompressed(kind, source), before)
		}
		if err != nil {
			s.closeIfUnreadable(err)
			return
		}
	}
}

// readWhole reads a message to its end, and handles it. An error ends the socket.
func (s *socket) readWhole(ctx context.Context, source io.Reader, readBefore int64) error {
	a := s.newArrival()
	s.raw.beginMessage()
	err := a.add(source)
	s.raw.endMessage()
	if err == nil {
		a.wireSize = s.raw.read.Load() - readBefore
		s.handle(ctx, a.message())
	}
	return err
}
