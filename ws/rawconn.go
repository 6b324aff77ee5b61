package ws

import (
	"bufio"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/statefuld/statefuld/internal/wsconn"
)

// A rawConn is the connection under the WebSocket library. It adds what that lacks:
// a count of bytes read, and timeouts that ask for progress,
// where one for a whole message would punish a large one.
type rawConn struct {
	net.Conn
	read     atomic.Int64
	received func(int)

	controlBytes atomic.Int64 // of those read, the bytes of pings and pongs
	inMessage    atomic.Bool  // a message has begun to arrive, and is not yet whole
	progress     atomic.Int64 // the bytes of messages when the read deadline was set; 0 if it is not set

	frames             *wsconn.Writer // makes every call of Write, one at a time
	writeDeadlineSetAt time.Time
}

// Write gives the client the stall timeout to take p. A failure closes the connection.
func (c *rawConn) Write(p []byte) (int, error) {
	// A deadline that was set a moment ago is as good, and setting one for every token would show in the profile.
	if time.Since(c.writeDeadlineSetAt) >= time.Second {
		c.writeDeadlineSetAt = time.Now()
		_ = c.SetWriteDeadline(c.writeDeadlineSetAt.Add(stallTimeout)) // If the connection is closed, the write says so.
	}
	n, err := c.Conn.Write(p)
	if err != nil {
		_ = c.Close() // The reader notices, and ends the rest.
	}
	return n, err
}

func (c *rawConn) Read(p []byte) (int, error) {
	if c.inMessage.Load() {
		c.renewReadDeadline()
	}
	n, err := c.Conn.Read(p)
	c.count(n)
	return n, err
}

// renewReadDeadline gives the client more time if more of its message has come.
// Pings and pongs do not count: a client's library sends those by itself.
func (c *rawConn) renewReadDeadline() {
	progress := c.read.Load() - c.controlBytes.Load()
	if progress > c.progress.Load() {
		c.progress.Store(progress)
		_ = c.SetReadDeadline(time.Now().Add(stallTimeout)) // If the connection is closed, the read says so.
	}
}

// beginMessage makes reads fail if the client stalls, until endMessage.
func (c *rawConn) beginMessage() { c.inMessage.Store(true) }

func (c *rawConn) endMessage() {
	c.inMessage.Store(false)
	if c.progress.Swap(0) != 0 {
		_ = c.SetReadDeadline(time.Time{}) // If the connection is closed, the next read says so.
	}
}

func (c *rawConn) count(n int) {
	c.read.Add(int64(n))
	if c.received != nil {
		c.received(n)
	}
}

// countControl notes that a ping or a pong was among the bytes read.
func (c *rawConn) countControl(payload []byte) {
	const maskedHeader = 6
	c.controlBytes.Add(int64(maskedHeader + len(payload)))
}

// A hijacker hands the WebSocket library a rawConn in place of the connection.
type hijacker struct {
	http.ResponseWriter
	received func(int)
	raw      *rawConn
}

func (h *hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	h.raw = &rawConn{Conn: conn, received: h.received}
	h.raw.count(buffers.Reader.Buffered())
	h.raw.frames = wsconn.NewWriter(h.raw, wsconn.Server)
	buffers.Writer.Reset(h.raw.frames)
	return h.raw, buffers, nil
}
