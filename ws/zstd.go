package ws

import (
	"cmp"
	"errors"
	"io"
	"net/http"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/internal/wsconn"
)

// defaultMaxExcess is how far past the size limit a zstd message is still decompressed.
// The socket stays usable only if the message is read to its end, but a few
// kilobytes of zstd can hold gigabytes.
const defaultMaxExcess = 64 << 20

var errFarTooLarge = errors.New("a message is far larger than the size limit")

// decompressed returns the content of a message. The library has undone deflate already.
func (s *socket) decompressed(kind websocket.MessageType, source io.Reader) io.Reader {
	if kind != websocket.MessageBinary || s.protocol != wsconn.LinkV1 {
		return source
	}
	if s.zstd == nil {
		s.zstd = wsconn.NewZstdReader()
	}
	s.zstd.Begin(source)
	return &boundedMessage{source: s.zstd, limit: s.opts.MaxMessageSize, maxExcess: cmp.Or(s.opts.maxExcess, defaultMaxExcess)}
}

// A boundedMessage fails once it is more than maxExcess past its limit.
type boundedMessage struct {
	source                 io.Reader
	size, limit, maxExcess int64
}

func (m *boundedMessage) Read(p []byte) (int, error) {
	if m.size-m.limit > m.maxExcess {
		return 0, errFarTooLarge
	}
	n, err := m.source.Read(p)
	m.size += int64(n)
	return n, err
}

// closeIfUnreadable tells the client why its stream cannot be read any further,
// if err is the fault of the stream.
func (s *socket) closeIfUnreadable(err error) {
	isTooLarge := errors.Is(err, errFarTooLarge)
	if !isTooLarge && !errors.Is(err, wsconn.ErrDamaged) {
		return
	}
	defer s.cutOffSoon().Stop()
	status := websocket.StatusInvalidFramePayloadData
	if isTooLarge {
		status = websocket.StatusMessageTooBig
		s.refuse(s.sender(""), wire.TooLarge(http.StatusBadRequest, s.opts.MaxMessageSize))
	}
	_ = s.conn.Close(status, err.Error()) // It fails if the client went first. The library shortens a long reason.
}
