package link

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/wsconn"
)

var upstreams = map[string]http.HandlerFunc{
	"records":           farSide,
	"zstd":              releasedFarSide,
	"deflate":           foreign(websocket.CompressionContextTakeover, echo),
	"forgetful deflate": foreign(websocket.CompressionNoContextTakeover, echo),
	"no compression":    plain(echo),
}

func TestMessagesArriveWhole(t *testing.T) {
	overhead := len(request(0, 0))
	for name, upstream := range upstreams {
		t.Run(name, func(t *testing.T) {
			c := get(t, poolFor(t, serve(t, upstream)))
			// The sizes lie around those of a short frame, a piece, a zstd block and its window.
			for _, size := range []int{125, 126, 127, wsconn.PieceSize, wsconn.PieceSize + 4, wsconn.PieceSize + 5, wsconn.MaxPiece, wsconn.MaxPiece + 1, 128 << 10, 128<<10 + 1, 256 << 10, 1200 << 10, 100} {
				wantEcho(t, c, request(uint64(size%2), size-overhead))
			}
		})
	}
}

// counted counts what is written to a connection.
type counted struct {
	io.Writer
	written atomic.Int64
}

func (c *counted) Write(p []byte) (int, error) {
	c.written.Add(int64(len(p)))
	return c.Writer.Write(p)
}

func TestRepeatsCostLittle(t *testing.T) {
	for name, size := range map[string]int{"records": 500 << 10, "zstd": 500 << 10, "deflate": 20 << 10} {
		t.Run(name, func(t *testing.T) {
			s, err := poolFor(t, serve(t, upstreams[name])).dial(t.Context(), nil)
			must(t, err)
			wire := &counted{Writer: s.frames.conn}
			s.frames.Writer = wsconn.NewWriter(wire, wsconn.Client)
			c := s.lend(borrower{}, 0)
			go s.run()
			defer s.end(errClosedHere)
			wantEcho(t, c, request(1, size))
			first := int(wire.written.Load())
			wantEcho(t, c, request(1, size))
			if again := int(wire.written.Load()) - first; first > size*8/10 || again > size/50 {
				t.Errorf("a message of %d bytes took %d, and %d when it was repeated", size, first, again)
			}
		})
	}
}
