package demo

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"
)

// A Server runs a handler on a free port of this machine.
type Server struct {
	URL string

	server  *http.Server
	serving sync.WaitGroup
}

// Serve starts a server.
func Serve(handler http.Handler) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "http://" + listener.Addr().String(), server: &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}}
	s.serving.Go(func() { _ = s.server.Serve(listener) }) // Serve returns only after Close, so its error says nothing.
	return s, nil
}

// Close stops the server, and drops all its connections but the WebSockets.
func (s *Server) Close() {
	_ = s.server.Close() // An error in closing a listener loses no data.
	s.serving.Wait()
}
