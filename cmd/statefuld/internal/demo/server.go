package demo

import (
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// A Server runs a handler on a free port of this machine.
type Server struct {
	URL string

	received atomic.Int64
	server   *http.Server
	serving  sync.WaitGroup
}

// Serve starts a server.
func Serve(handler http.Handler) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "http://" + listener.Addr().String(), server: &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}}
	s.serving.Go(func() { _ = s.server.Serve(countingListener{listener, &s.received}) }) // Serve returns only after Close, so its error says nothing.
	return s, nil
}

// Received returns the number of bytes that have come in over TCP.
func (s *Server) Received() int64 { return s.received.Load() }

// Close stops the server, and drops all its connections but the WebSockets.
func (s *Server) Close() {
	_ = s.server.Close() // An error in closing a listener loses no data.
	s.serving.Wait()
}

type countingListener struct {
	net.Listener
	received *atomic.Int64
}

func (l countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return countingConn{conn, l.received}, nil
}

type countingConn struct {
	net.Conn
	received *atomic.Int64
}

func (c countingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.received.Add(int64(n))
	return n, err
}
