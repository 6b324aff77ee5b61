package ws

import (
	"bytes"
	"io"
	"sync"
)

type block [32 << 10]byte

// blocks are lent to a message only while it is being read, so an idle socket holds none.
var blocks = sync.Pool{New: func() any { return new(block) }}

// readAll is [io.ReadAll] with half the garbage: it allocates only its result. Codex
// repeats its tools in every request, so the message is most of what a turn allocates.
func readAll(source io.Reader) ([]byte, error) {
	var parts [][]byte
	var err error
	for err == nil {
		b, _ := blocks.Get().(*block)
		defer blocks.Put(b) // Every block is needed until they are joined.
		filled := 0
		for filled < len(b) && err == nil {
			var n int
			n, err = source.Read(b[filled:])
			filled += n
		}
		parts = append(parts, b[:filled])
	}
	if err == io.EOF { // A wrapped one says that the connection ended within the message.
		err = nil
	}
	return bytes.Join(parts, nil), err
}
