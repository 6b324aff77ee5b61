package ws

import (
	"bytes"
	"errors"
	"io"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// A message is what was kept of one from the client.
type message struct {
	frame    rawjson.Value // only its outline, if it is too large or there was no room
	wireSize int64
	tooLarge bool
	noRoom   error // the refusal of the Meter hook
	release  func()
	linkLane *linkLane // nil unless it came in records
}

// An arrival is a message that is being read. On a link it comes in several pieces.
type arrival struct {
	piece   struct{ io.Reader } // the one being read
	metered io.Reader           // reads piece
	release func()

	limit, size, wireSize int64

	held   [][]byte
	short  *outline // takes the place of held once the message is refused
	noRoom error
}

func (s *socket) newArrival() *arrival {
	a := &arrival{limit: s.opts.MaxMessageSize, release: func() {}}
	a.metered = &a.piece
	if s.opts.Meter != nil {
		a.metered, a.release = s.opts.Meter(&a.piece)
	}
	return a
}

// add reads a piece to its end. An error ends the socket.
func (a *arrival) add(piece io.Reader) error {
	if a.short == nil {
		a.piece.Reader = piece
		data, err := readAll(io.LimitReader(a.metered, a.limit-a.size+1))
		a.hold(data)
		if err == nil && a.size <= a.limit {
			return nil
		}
		a.release()
		a.release = func() {}
		if _, refused := errors.AsType[*wire.Error](err); err != nil && !refused {
			return err
		}
		a.short, a.noRoom = &outline{}, err
		for _, data := range a.held {
			_, _ = a.short.Write(data) // It never fails.
		}
		a.held = nil
	}
	n, err := io.Copy(a.short, piece)
	a.size += n
	return err
}

// hold joins small pieces, so that a message in very many of them takes no more memory than is counted.
func (a *arrival) hold(data []byte) {
	const small = 16 << 10
	a.size += int64(len(data))
	if last := len(a.held) - 1; last >= 0 && len(a.held[last]) < small {
		a.held[last] = append(a.held[last], data...)
		return
	}
	a.held = append(a.held, data)
}

// message returns what has arrived, after the last piece.
func (a *arrival) message() message {
	m := message{wireSize: a.wireSize, tooLarge: a.size > a.limit, noRoom: a.noRoom, release: a.release}
	switch {
	case a.short != nil:
		m.frame = a.short.object()
	case len(a.held) == 1:
		m.frame = a.held[0]
	default:
		m.frame = bytes.Join(a.held, nil)
	}
	m.frame = bytes.TrimPrefix(m.frame, []byte("\uFEFF"))
	return m
}
