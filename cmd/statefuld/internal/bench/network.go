package bench

import (
	"bufio"
	"net"
	"net/http"
	"sync"
)

// A fault is what the bad network does just before a request. Every fault drops the connection.
type fault struct {
	isOutage      bool // it lasts so long that Codex leaves the socket for good
	changesEffort bool // the user also picks another reasoning effort
}

// badNetwork has a fault after each sixth of a thread.
var badNetwork = []fault{{}, {isOutage: true}, {}, {changesEffort: true}, {}}

// placeFaults returns the faults of a thread, by the index of the step that they
// come before. In a thread of under six steps, some fall together and act as one.
func placeFaults(steps int) map[int]fault {
	placed := map[int]fault{}
	for i, f := range badNetwork {
		at := steps * (i + 1) / (len(badNetwork) + 1)
		placed[at] = fault{isOutage: f.isOutage || placed[at].isOutage, changesEffort: f.changesEffort || placed[at].changesEffort}
	}
	return placed
}

// A cutter stands before a handler, and can drop the WebSockets that it has accepted.
type cutter struct {
	handler http.Handler

	mu      sync.Mutex
	sockets map[*cuttable]net.Conn
}

func newCutter(handler http.Handler) *cutter {
	return &cutter{handler: handler, sockets: map[*cuttable]net.Conn{}}
}

func (c *cutter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	writer := &cuttable{w, c}
	c.handler.ServeHTTP(writer, r)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.sockets, writer)
}

// cut closes the TCP connection under every socket, with no closing handshake.
func (c *cutter) cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.sockets {
		_ = conn.Close() // It fails only if the connection is closed already.
	}
}

// A cuttable gives its connection to the cutter when that becomes a socket.
type cuttable struct {
	http.ResponseWriter
	cutter *cutter
}

func (w *cuttable) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *cuttable) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	w.cutter.mu.Lock()
	defer w.cutter.mu.Unlock()
	w.cutter.sockets[w] = conn
	return conn, buffered, nil
}
