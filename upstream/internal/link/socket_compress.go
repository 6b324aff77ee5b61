package link

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/statefuld/statefuld/internal/subprotocol"
)

// pieceSize is the payload of every frame of a message but the last, which may have a few bytes more.
const pieceSize = 16 << 10

// deflateTail ends every flush of deflate, and permessage-deflate leaves it out.
const deflateTail = "\x00\x00\xff\xff"

type compressor interface {
	io.Writer
	Flush() error
}

// A messageWriter compresses messages in the way that the handshake agreed on, and cuts them into frames.
type messageWriter struct {
	compressor compressor // nil if none was agreed; it writes to pieces
	pieces     pieces
	kind       byte          // the first byte of a message's first frame
	forgetful  *flate.Writer // the compressor, if each message must stand alone
}

// newMessageWriter takes the header of the handshake's reply, which the library has checked.
func newMessageWriter(agreed http.Header, writeFrame func(first byte, payload []byte) error) *messageWriter {
	w := &messageWriter{kind: textFrame, pieces: pieces{writeFrame: writeFrame}}
	extensions := strings.Join(agreed.Values("Sec-WebSocket-Extensions"), ",")
	switch {
	case strings.EqualFold(agreed.Get("Sec-WebSocket-Protocol"), subprotocol.Name):
		w.kind, w.compressor = binaryFrame, subprotocol.NewWriter(&w.pieces)
	case strings.Contains(extensions, "permessage-deflate"):
		const level = 7                                  // The lower ones find less in the messages that came before.
		deflater, _ := flate.NewWriter(&w.pieces, level) // It fails only on a wrong level.
		w.kind, w.compressor = textFrame|deflateBit, deflater
		if strings.Contains(extensions, "client_no_context_takeover") {
			w.forgetful = deflater
		}
	}
	return w
}

func (w *messageWriter) writeMessage(message io.Reader) error {
	w.pieces.first = w.kind
	if err := w.compress(message); err != nil {
		return err
	}
	last := w.pieces.pending.Next(w.pieces.pending.Len())
	if w.kind&deflateBit != 0 {
		last = bytes.TrimSuffix(last, []byte(deflateTail))
	}
	return w.pieces.writeFrame(w.pieces.first|finalBit, last)
}

func (w *messageWriter) compress(message io.Reader) error {
	if w.compressor == nil {
		_, err := io.Copy(&w.pieces, message)
		return err
	}
	if w.forgetful != nil {
		w.forgetful.Reset(&w.pieces)
	}
	// The wrapper hides zstd's ReadFrom, which ends a block at every call.
	if _, err := io.Copy(struct{ io.Writer }{w.compressor}, message); err != nil {
		return err
	}
	return w.compressor.Flush()
}

// pieces sends what is written to it as frames, but keeps back the end for the message's last frame.
type pieces struct {
	writeFrame func(first byte, payload []byte) error
	first      byte // of the next frame
	pending    bytes.Buffer
}

func (p *pieces) Write(data []byte) (int, error) {
	size := len(data)
	for len(data) > 0 {
		n := min(len(data), pieceSize)
		p.pending.Write(data[:n])
		data = data[n:]
		if p.pending.Len() <= pieceSize+len(deflateTail) {
			continue
		}
		if err := p.writeFrame(p.first, p.pending.Next(pieceSize)); err != nil {
			return 0, err
		}
		p.first = continuationFrame
	}
	return size, nil
}
