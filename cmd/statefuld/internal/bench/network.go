package bench

import (
	"net"
	"sync"
	"sync/atomic"
)

// A fault is what the bad network does to a request. Every fault drops the connection.
type fault struct {
	isInAnswer    bool // it comes halfway through the answer, and not before the request
	isOutage      bool // it lasts so long that Codex leaves the socket for good
	changesEffort bool // the user also picks another reasoning effort
}

// badNetwork has a fault after each sixth of a thread.
var badNetwork = []fault{{isInAnswer: true}, {isOutage: true}, {isInAnswer: true}, {changesEffort: true}, {isInAnswer: true}}

// placeFaults returns the faults of a thread, by the index of the step that they
// strike. In a thread of under six steps, some fall together and act as one.
func placeFaults(steps int) map[int]fault {
	placed := map[int]fault{}
	for i, f := range badNetwork {
		at := steps * (i + 1) / (len(badNetwork) + 1)
		other := placed[at]
		placed[at] = fault{f.isInAnswer || other.isInAnswer, f.isOutage || other.isOutage, f.changesEffort || other.changesEffort}
	}
	return placed
}

// A network is a listener that counts the TCP bytes of its connections, and can cut them.
type network struct {
	net.Listener
	up, down atomic.Int64
	conns    sync.Map // the open ones, as keys
}

func (n *network) Accept() (net.Conn, error) {
	conn, err := n.Listener.Accept()
	if err != nil {
		return nil, err
	}
	counted := &countedConn{conn, n}
	n.conns.Store(counted, nil)
	return counted, nil
}

// cut closes every connection, with no closing handshake on a WebSocket.
func (n *network) cut() {
	var open []net.Conn // They are listed first, or a client that is quick to come back would be cut again.
	for conn := range n.conns.Range {
		open = append(open, conn.(net.Conn))
	}
	for _, conn := range open {
		_ = conn.Close() // It fails only if the connection is closed already.
	}
}

type countedConn struct {
	net.Conn
	network *network
}

func (c *countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.network.up.Add(int64(n))
	return n, err
}

// Write counts first, so that the count is whole by the time that the client has its answer.
func (c *countedConn) Write(p []byte) (int, error) {
	c.network.down.Add(int64(len(p)))
	n, err := c.Conn.Write(p)
	c.network.down.Add(int64(n - len(p)))
	return n, err
}

func (c *countedConn) Close() error {
	c.network.conns.Delete(c)
	return c.Conn.Close()
}
