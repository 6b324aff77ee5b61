package wsconn

import (
	"io"

	"github.com/klauspost/compress/zstd"
)

// Subprotocol is what one statefuld offers another in its handshake.
//
// Under it, the client's binary messages are the pieces of one zstd stream, which
// lasts as long as the socket and is flushed at the end of each message. Every
// request repeats the tools and the instructions, which are too long for deflate's
// window of 32 KiB. In zstd's window the repeats cost almost nothing.
//
// The client's text messages, and all of the server's, are ordinary ones.
const Subprotocol = "statefuld.zstd.v1"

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
