package link

import (
	"io"
	"net/http"
	"testing"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/wsconn"
)

var upstreams = map[string]http.HandlerFunc{
	"zstd":              farSide,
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
			for _, size := range []int{125, 126, 127, wsconn.PieceSize, wsconn.PieceSize + 4, wsconn.PieceSize + 5, 128 << 10, 128<<10 + 1, 256 << 10, 1200 << 10, 100} {
				wantEcho(t, c, request(uint64(size%2), size-overhead))
			}
		})
	}
}

// counted counts what is written to a connection.
type counted struct {
	io.Writer
	written int
}

func (c *counted) Write(p []byte) (int, error) {
	c.written += len(p)
	return c.Writer.Write(p)
}

func TestRepeatsCostLittle(t *testing.T) {
	for name, size := range map[string]int{"zstd": 500 << 10, "deflate": 20 << 10} {
		t.Run(name, func(t *testing.T) {
			c, err := poolFor(t, serve(t, upstreams[name])).dial(t.Context(), nil)
			must(t, err)
			wire := &counted{Writer: c.frames.conn}
			c.frames.Writer = wsconn.NewWriter(wire, wsconn.Client)
			go c.run()
			defer c.Close()
			wantEcho(t, c, request(1, size))
			first := wire.written
			wantEcho(t, c, request(1, size))
			if again := wire.written - first; first > size*8/10 || again > size/50 {
				t.Errorf("a message of %d bytes took %d, and %d when it was repeated", size, first, again)
			}
		})
	}
}
