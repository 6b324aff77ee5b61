package wsconn

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// maxBlock is the most that one block of a zstd stream can hold.
const maxBlock = 128 << 10

// ErrDamaged is wrapped by every error that is the fault of the stream, and not of the connection.
var ErrDamaged = errors.New("the compressed stream is damaged")

// A ZstdReader decompresses the messages of one socket, each in its turn. It runs no
// goroutine, and needs no closing. After an error other than [io.EOF] it is useless.
//
// The decoder cannot go on once it has met the end of its input. So the ZstdReader
// takes one whole block at a time, and asks for another only if the message has more bytes.
type ZstdReader struct {
	message message
	input   *bufio.Reader // reads message
	decoder *zstd.Decoder

	block  []byte
	unread []byte // the end of block
}

// NewZstdReader returns a reader for a new stream.
func NewZstdReader() *ZstdReader {
	// The spare byte makes the decoder stop at the end of a block, and never inside one.
	r := &ZstdReader{block: make([]byte, maxBlock+1)}
	r.input = bufio.NewReader(&r.message)
	decoder, err := zstd.NewReader(r.input, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window), zstd.WithDecoderMaxMemory(window))
	if err != nil {
		panic(err) // It fails only on a wrong option.
	}
	r.decoder = decoder
	return r
}

// Begin makes Read give the content of the next message, and then [io.EOF]. The
// message before it must have been read to its end.
func (r *ZstdReader) Begin(compressed io.Reader) { r.message = message{source: compressed} }

func (r *ZstdReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if err := r.decodeBlock(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *ZstdReader) decodeBlock() error {
	if _, err := r.input.Peek(1); err != nil {
		return err
	}
	n, err := r.decoder.Read(r.block)
	switch {
	case err == nil:
		r.unread = r.block[:n]
		return nil
	case r.message.err != nil && !errors.Is(r.message.err, io.EOF):
		return r.message.err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: a message must end with a whole block of data", ErrDamaged)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("%w: its window is larger than %d bytes", ErrDamaged, window)
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}

// A message remembers how its source ended, so that the source is not read again,
// and so that a failed connection is not taken for a damaged stream.
type message struct {
	source io.Reader
	err    error
}

func (m *message) Read(p []byte) (n int, err error) {
	if m.err == nil {
		n, m.err = m.source.Read(p)
	}
	return n, m.err
}
