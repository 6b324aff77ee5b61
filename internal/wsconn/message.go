package wsconn

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/flate"
)

// PieceSize is the payload of every frame of a message but the last, which may have a few bytes more.
const PieceSize = 16 << 10

// DeflateTail ends every flush of deflate, and permessage-deflate leaves it out.
const DeflateTail = "\x00\x00\xff\xff"

type compressor interface {
	io.Writer
	Flush() error
}

// A MessageWriter compresses messages in the way that the handshake agreed on, and cuts them into frames.
type MessageWriter struct {
	compressor compressor // nil if none was agreed; it writes to pieces
	pieces     pieces
	kind       Kind          // of a message's first frame
	forgetful  *flate.Writer // the compressor, if each message must stand alone
}

// NewMessageWriter takes the header of the handshake's reply, which the library has checked, and
// chooses the compression that a client may use.
func NewMessageWriter(agreed http.Header, writeFrame func(kind Kind, payload []byte) error) *MessageWriter {
	w := &MessageWriter{kind: Text, pieces: pieces{writeFrame: writeFrame}}
	extensions := strings.Join(agreed.Values("Sec-WebSocket-Extensions"), ",")
	switch {
	case ProtocolOf(agreed.Get("Sec-WebSocket-Protocol")) == LinkV1:
		w.kind, w.compressor = Binary, NewZstdWriter(&w.pieces)
	case strings.Contains(extensions, "permessage-deflate"):
		const level = 7                                  // The lower ones find less in the messages that came before.
		deflater, _ := flate.NewWriter(&w.pieces, level) // It fails only on a wrong level.
		w.kind, w.compressor = Text|Deflated, deflater
		if strings.Contains(extensions, "client_no_context_takeover") {
			w.forgetful = deflater
		}
	}
	return w
}

// WriteMessage writes one message, piece by piece. Only one call may run at a time.
func (w *MessageWriter) WriteMessage(message io.Reader) error {
	w.pieces.next = w.kind
	if err := w.compress(message); err != nil {
		return err
	}
	last := w.pieces.pending.Next(w.pieces.pending.Len())
	if w.kind&Deflated != 0 {
		last = bytes.TrimSuffix(last, []byte(DeflateTail))
	}
	return w.pieces.writeFrame(w.pieces.next|Final, last)
}

func (w *MessageWriter) compress(message io.Reader) error {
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
	writeFrame func(kind Kind, payload []byte) error
	next       Kind // of the next frame
	pending    bytes.Buffer
}

func (p *pieces) Write(data []byte) (int, error) {
	size := len(data)
	for len(data) > 0 {
		n := min(len(data), PieceSize)
		p.pending.Write(data[:n])
		data = data[n:]
		if p.pending.Len() <= PieceSize+len(DeflateTail) {
			continue
		}
		if err := p.writeFrame(p.next, p.pending.Next(PieceSize)); err != nil {
			return 0, err
		}
		p.next = Continuation
	}
	return size, nil
}
