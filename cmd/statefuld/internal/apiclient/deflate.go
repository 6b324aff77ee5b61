package apiclient

import (
	"bytes"
	"compress/flate"
	"errors"
	"io"

	"github.com/statefuld/statefuld/internal/wsconn"
)

// A deflater writes a client's WebSocket messages as Codex does: at deflate's
// default level, with one window for all of them. Our WebSocket library has
// only the fastest level, which would double the bytes.
type deflater struct {
	frames *wsconn.Writer
	packed bytes.Buffer
	flate  *flate.Writer
}

func newDeflater(conn io.Writer) *deflater {
	d := &deflater{frames: wsconn.NewWriter(conn, wsconn.Client)}
	d.flate, _ = flate.NewWriter(&d.packed, flate.DefaultCompression) // the only error is for a bad level
	return d
}

// write sends one text message as one frame.
func (d *deflater) write(message []byte) error {
	d.packed.Reset()
	_, err := d.flate.Write(message)
	if err := errors.Join(err, d.flate.Flush()); err != nil {
		return err
	}
	payload := bytes.TrimSuffix(d.packed.Bytes(), []byte(wsconn.DeflateTail))
	return d.frames.WriteFrame(wsconn.Text|wsconn.Deflated|wsconn.Final, payload)
}
