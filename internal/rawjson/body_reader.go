package rawjson

import (
	"io"
	"net"
)

// BodyReader reads a [Body].
type BodyReader struct {
	runs   [][][]byte
	chunks [][]byte
	rest   []byte // of the chunk in hand
}

// more takes the next chunk if the one in hand is used up, and reports whether there is one.
func (r *BodyReader) more() bool {
	for len(r.rest) == 0 {
		switch {
		case len(r.chunks) > 0:
			r.rest, r.chunks = r.chunks[0], r.chunks[1:]
		case len(r.runs) > 0:
			r.chunks, r.runs = r.runs[0], r.runs[1:]
		default:
			return false
		}
	}
	return true
}

func (r *BodyReader) Read(p []byte) (n int, err error) {
	for n < len(p) {
		if !r.more() {
			return n, io.EOF
		}
		copied := copy(p[n:], r.rest)
		n, r.rest = n+copied, r.rest[copied:]
	}
	return n, nil
}

// WriteTo writes the rest without copying it, in gathered writes where w has them.
func (r *BodyReader) WriteTo(w io.Writer) (written int64, err error) {
	const perWrite = 1024 // the most that writev takes; fewer was slower
	room := make([][]byte, 0, min(perWrite, r.chunksLeft()))
	for err == nil && r.more() {
		batch := net.Buffers(room[:0])
		for len(batch) < perWrite && r.more() {
			batch, r.rest = append(batch, r.rest), nil
		}
		var n int64
		n, err = batch.WriteTo(w)
		written += n
	}
	return written, err
}

func (r *BodyReader) chunksLeft() int {
	count := 1 + len(r.chunks)
	for _, run := range r.runs {
		count += len(run)
	}
	return count
}

// Close does nothing. A wrapper that added it would hide the BodyReader from its connection.
func (r *BodyReader) Close() error { return nil }
