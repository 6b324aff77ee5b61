package bench

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"io"
	"math"
)

// A deflater writes a client's WebSocket messages as Codex does: at deflate's
// default level, with one window for all of them. Our WebSocket library has
// only the fastest level, which would double the bytes.
type deflater struct {
	conn   io.Writer
	packed bytes.Buffer
	flate  *flate.Writer
}

func newDeflater(conn io.Writer) *deflater {
	d := &deflater{conn: conn}
	d.flate, _ = flate.NewWriter(&d.packed, flate.DefaultCompression) // the only error is for a bad level
	return d
}

// write sends one text message as one frame (RFC 6455 section 5.2, RFC 7692 section 7.2.1).
func (d *deflater) write(message []byte) error {
	const finalCompressedText, masked, flushMarker = 0xC1, 0x80, "\x00\x00\xff\xff"
	d.packed.Reset()
	_, err := d.flate.Write(message)
	if err := errors.Join(err, d.flate.Flush()); err != nil {
		return err
	}
	payload := bytes.TrimSuffix(d.packed.Bytes(), []byte(flushMarker))
	frame := []byte{finalCompressedText}
	switch n := len(payload); {
	case n < 126:
		frame = append(frame, masked|byte(n))
	case n <= math.MaxUint16:
		frame = binary.BigEndian.AppendUint16(append(frame, masked|126), uint16(n))
	default:
		frame = binary.BigEndian.AppendUint64(append(frame, masked|127), uint64(n))
	}
	// A client must mask its frames, to protect the proxies on the way. Loopback has none,
	// so the mask is all zeros, which leaves the payload as it is.
	_, err = d.conn.Write(append(append(frame, 0, 0, 0, 0), payload...))
	return err
}
