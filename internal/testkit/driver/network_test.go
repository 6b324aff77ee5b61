package driver

import (
	"net"
	"sync"
)

// A network is a listener whose connections can be cut. It is safe for concurrent use.
type network struct {
	net.Listener

	mu     sync.Mutex
	conns  []net.Conn
	isDown bool
}

func (n *network) Accept() (net.Conn, error) {
	conn, err := n.Listener.Accept()
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.conns = append(n.conns, conn); n.isDown {
		conn.Close()
	}
	return conn, nil
}

func (n *network) drop() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, conn := range n.conns {
		conn.Close()
	}
	n.conns = nil
}

// takeDown cuts every connection, old or new, until mend is called.
func (n *network) takeDown() (mend func()) {
	n.setDown(true)
	n.drop()
	return func() { n.setDown(false) }
}

func (n *network) setDown(isDown bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.isDown = isDown
}
