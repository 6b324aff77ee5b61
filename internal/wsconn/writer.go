// Package wsconn has what both ends of a WebSocket need beside the library: the
// writing of frames, a queue of pings and pongs, compression, and the records of a link.
//
// The library shakes hands, reads and closes, but we write every other frame ourselves.
// It would close the socket when a pong waits five seconds behind a large, slow message.
// It would also make a system call for each message, and a model sends one for every token.
package wsconn

import (
	"io"
	"net"
)

// A Side is one end of a socket. They differ only in that a client masks its frames.
type Side int

// The sides.
const (
	Server Side = iota
	Client
)

// A Writer writes the frames of one socket. It is safe for concurrent use.
type Writer struct {
	conn     io.Writer
	side     Side
	controls controls

	// turn is held while frames are written. It is a channel so that writers are served
	// in order, and a pong gets in between the pieces of a long upload.
	turn chan struct{}
	err  error // why no more frames may be written; guarded by turn
}

// NewWriter returns a writer that gives conn at most 64 KiB at a time.
func NewWriter(conn io.Writer, side Side) *Writer {
	return &Writer{conn: conn, side: side, turn: make(chan struct{}, 1)}
}

// WriteFrame writes one frame.
func (w *Writer) WriteFrame(kind Kind, payload []byte) error {
	return w.WriteBatch(func(b *Batch) { b.Add(kind, payload) })
}

// WriteBatch writes the frames that fill adds, with no others among them. A failure may
// leave half a frame on the connection, so all later frames fail too.
func (w *Writer) WriteBatch(fill func(*Batch)) error {
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	if w.err != nil {
		return w.err
	}
	b, _ := batches.Get().(*Batch)
	b.writer = w
	fill(b)
	b.flush()
	b.writer = nil
	batches.Put(b)
	return w.err
}

// Write takes the closing frame, which is the only one that the library writes. No other may follow it.
func (w *Writer) Write(closing []byte) (int, error) {
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	w.err = net.ErrClosed
	return w.conn.Write(closing)
}
