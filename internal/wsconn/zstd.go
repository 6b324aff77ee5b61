package wsconn

import (
	"io"

	"github.com/klauspost/compress/zstd"
)

// window is how far back the stream may refer. A reader refuses a larger one.
const window = 1 << 20

// NewZstdWriter starts a stream. Flush it at the end of each message. It runs no
// goroutine, and needs no closing.
func NewZstdWriter(w io.Writer) *zstd.Encoder {
	// On Codex's requests the best level saves 7% more, but each socket would hold several times the memory.
	// The stream never ends, so its checksum would never be sent.
	encoder, err := zstd.NewWriter(w, zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderCRC(false))
	if err != nil {
		panic(err) // It fails only on a wrong option.
	}
	return encoder
}
