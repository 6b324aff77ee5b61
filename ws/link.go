package ws

import (
	"bufio"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// batchSize is the most that is held for one write, and what a client must take
// within the stall timeout.
const batchSize = 64 << 10

// batches keeps idle sockets from each holding a buffer.
var batches = sync.Pool{New: func() any { return new(make([]byte, 0, batchSize)) }}

// A link is the connection under the WebSocket library. It adds what that lacks:
// a count of bytes read, several messages in one write, and a timeout that asks
// for progress, where one for a whole message would punish a large one.
type link struct {
	net.Conn
	read     atomic.Int64
	received func(int)

	mu    sync.Mutex
	batch *[]byte // not nil between hold and release
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	l.count(n)
	return n, err
}

func (l *link) count(n int) {
	if l.read.Add(int64(n)); l.received != nil {
		l.received(n)
	}
}

// hold makes writes gather until release.
func (l *link) hold() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.batch, _ = batches.Get().(*[]byte)
}

func (l *link) release() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.flush()
	batches.Put(l.batch)
	l.batch = nil
	return err
}

func (l *link) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.batch != nil && len(*l.batch)+len(p) > batchSize {
		if err := l.flush(); err != nil {
			return 0, err
		}
	}
	if l.batch != nil && len(p) <= batchSize {
		*l.batch = append(*l.batch, p...)
		return len(p), nil
	}
	return len(p), l.write(p)
}

func (l *link) flush() error {
	pending := *l.batch
	*l.batch = pending[:0]
	return l.write(pending)
}

func (l *link) write(p []byte) error {
	for piece := range slices.Chunk(p, batchSize) {
		if err := l.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
			return err
		}
		if _, err := l.Conn.Write(piece); err != nil {
			return err
		}
	}
	return nil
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
