package ws

import (
	"bufio"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// A link is the connection under the WebSocket library. It adds what that lacks:
// a count of bytes read, several messages in one write, and timeouts that ask
// for progress, where one for a whole message would punish a large one.
type link struct {
	net.Conn
	read     atomic.Int64
	received func(int)

	controlBytes atomic.Int64 // of those read, the bytes of pings and pongs
	inMessage    atomic.Bool  // a message has begun to arrive, and is not yet whole
	progress     atomic.Int64 // the bytes of messages when the read deadline was set; 0 if it is not set

	writing       sync.Mutex // guards the two below, and keeps the frames of one call together
	deadlineSetAt time.Time
	saidGoodbye   bool // the closing frame has been written
}

func (l *link) Read(p []byte) (int, error) {
	if l.inMessage.Load() {
		l.renewReadDeadline()
	}
	n, err := l.Conn.Read(p)
	l.count(n)
	return n, err
}

// renewReadDeadline gives the client more time if more of its message has come.
// Pings and pongs do not count: a client's library sends those by itself.
func (l *link) renewReadDeadline() {
	progress := l.read.Load() - l.controlBytes.Load()
	if progress > l.progress.Load() {
		l.progress.Store(progress)
		_ = l.SetReadDeadline(time.Now().Add(stallTimeout)) // If the connection is closed, the read says so.
	}
}

// beginMessage makes reads fail if the client stalls, until endMessage.
func (l *link) beginMessage() { l.inMessage.Store(true) }

func (l *link) endMessage() {
	l.inMessage.Store(false)
	if l.progress.Swap(0) != 0 {
		_ = l.SetReadDeadline(time.Time{}) // If the connection is closed, the next read says so.
	}
}

func (l *link) count(n int) {
	l.read.Add(int64(n))
	if l.received != nil {
		l.received(n)
	}
}

// countControl notes that a ping or a pong was among the bytes read.
func (l *link) countControl(payload []byte) {
	const maskedHeader = 6
	l.controlBytes.Add(int64(maskedHeader + len(payload)))
}

// A hijacker hands the WebSocket library a link in place of the connection.
type hijacker struct {
	http.ResponseWriter
	received func(int)
	link     *link
}

func (h *hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	h.link = &link{Conn: conn, received: h.received}
	h.link.count(buffers.Reader.Buffered())
	buffers.Writer.Reset(h.link)
	return h.link, buffers, nil
}
