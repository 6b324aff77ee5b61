package wsconn

import (
	"io"

	"github.com/klauspost/compress/zstd"
)

// window is how far back the stream may refer. A reader refuses a larger one.
const window = 1 << 20

// NewZstdWriter starts a client's stream. Flush it at the end of each message. It runs no
// goroutine, and needs no closing.
func NewZstdWriter(w io.Writer) *zstd.Encoder { return newEncoder(w, Client) }

func newEncoder(w io.Writer, side Side) *zstd.Encoder {
	// On Codex's requests the best level saves 7% more, but each socket would hold several times the memory.
	level := zstd.SpeedBetterCompression
	if side == Server { // A server has the sockets of a whole team, and its events mostly repeat each other.
		level = zstd.SpeedFastest
	}
	// The stream never ends, so its checksum would never be sent.
	encoder, err := zstd.NewWriter(w, zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderLevel(level), zstd.WithEncoderCRC(false), zstd.WithLowerEncoderMem(side == Server))
	if err != nil {
		panic(err) // It fails only on a wrong option.
	}
	return encoder
}
