package link

import (
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/statefuld/statefuld/internal/wsconn"
)

var errHungUp = errors.New("the connection was closed")

// A frameConn is the connection under the WebSocket library. It writes our frames,
// and knows how long the link has been quiet.
type frameConn struct {
	*wsconn.Writer
	conn io.ReadWriteCloser

	opened   time.Time
	lastLife atomic.Int64 // as a duration since opened
	paused   atomic.Bool  // we are not reading, so quiet says nothing about the link
}

func newFrameConn(conn io.ReadWriteCloser) *frameConn {
	return &frameConn{Writer: wsconn.NewWriter(conn, wsconn.Client), conn: conn, opened: time.Now()}
}

func (c *frameConn) Read(p []byte) (int, error) {
	n, err := c.conn.Read(p)
	if n > 0 {
		c.noteLife()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errHungUp // The library would take these for the end of a message, and pass half of one as whole.
	}
	return n, err
}

func (c *frameConn) Close() error { return c.conn.Close() }

func (c *frameConn) noteLife() { c.lastLife.Store(int64(time.Since(c.opened))) }

// quiet returns the time since the last sign of life.
func (c *frameConn) quiet() time.Duration {
	if c.paused.Load() {
		return 0
	}
	lastLife := time.Duration(c.lastLife.Load())
	return time.Since(c.opened) - lastLife
}

// pause stops the count of quiet, and resume starts it afresh.
func (c *frameConn) pause() { c.paused.Store(true) }

func (c *frameConn) resume() {
	c.noteLife()
	c.paused.Store(false)
}
