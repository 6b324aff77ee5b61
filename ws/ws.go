// Package ws speaks the Responses API's WebSocket mode: frames, lanes, pings and
// closing. What a request means is up to its caller.
//
// A client may compress its messages with permessage-deflate. One that offers the
// subprotocol statefuld.zstd.v1 may also send binary messages that are flushed
// pieces of one zstd stream, with a window of at most 1 MiB. The subprotocol
// statefuld.zstd.v2 is for another statefuld, whose turns share the socket.
package ws

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/internal/wsconn"
)

const (
	pingInterval = 20 * time.Second // nginx closes a socket that is idle for 60 s
	stallTimeout = 60 * time.Second // for a client that takes nothing, or stops in the middle of a message
	closeTimeout = 2 * time.Second  // for the last frames of a closing socket
)

// A socket is one connection. The goroutine of Serve reads it, another pings it
// and closes it, and each lane with work has a goroutine too.
type socket struct {
	opts   Options
	header http.Header     // of the handshake
	conn   *websocket.Conn // the library's side, which reads frames and closes
	raw    *rawConn        // the connection under it, to which the socket writes its own frames
	*lanes

	protocol wsconn.Protocol
	zstd     *wsconn.ZstdReader // nil until a message needs it
}

// Serve upgrades a request and serves the socket until it closes, and until
// every call of Create has returned. If the upgrade fails, it has answered the
// request. It refuses another site's page, as [CheckOrigin] does, but checks no key: do that first.
//
// When the request's context ends, so do the running requests, and then the socket.
func Serve(w http.ResponseWriter, r *http.Request, o Options) {
	o.MaxMessageSize = cmp.Or(o.MaxMessageSize, 128<<20)
	s := &socket{opts: o, header: r.Header}
	if err := o.checkHandshake(w, r); err != nil {
		s.refuseUpgrade(w, wire.AsError(err))
		return
	}
	hijacker := &hijacker{ResponseWriter: w, received: o.Received}
	conn, err := websocket.Accept(hijacker, r, &websocket.AcceptOptions{
		InsecureSkipVerify: true, // The Origin has been checked.
		Subprotocols:       wsconn.Subprotocols(),
		// The client's window is what saves the upload. We compress nothing, so
		// the writer's 1.2 MB is never allocated.
		CompressionMode:      websocket.CompressionContextTakeover,
		CompressionThreshold: math.MaxInt,
		OnPingReceived:       s.onPing,
		OnPongReceived:       s.onPong,
	})
	if err != nil {
		s.noteFailure(wire.Errorf(http.StatusBadRequest, "invalid_handshake", "The WebSocket handshake failed.").Because(err))
		return
	}
	conn.SetReadLimit(-1) // The library's own limit would close the socket with no error frame.

	ctx, hangUp := context.WithCancel(r.Context())
	s.conn, s.raw, s.protocol = conn, hijacker.raw, wsconn.ProtocolOf(conn.Subprotocol())
	s.lanes = newLanes(o.MaxMessageSize, s.protocol)
	var tender sync.WaitGroup
	tender.Go(func() { s.tend(ctx) })

	s.read(ctx)
	hangUp()
	_ = conn.CloseNow() // It has failed or been closed already.
	s.workers.Wait()
	tender.Wait()
	s.raw.frames.Wait()
}

func (s *socket) onPing(_ context.Context, payload []byte) (libraryAnswers bool) {
	s.raw.countControl(payload)
	s.raw.frames.QueuePong(payload)
	return false
}

func (s *socket) onPong(_ context.Context, payload []byte) { s.raw.countControl(payload) }

// tend pings an idle socket, and closes it when the server stops.
func (s *socket) tend(ctx context.Context) {
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	var idle <-chan struct{}
	for drain, stopping := s.opts.Drain, false; !stopping; {
		select {
		case <-ticker.C:
			// This keeps proxies from closing the socket. A missing pong closes nothing: a
			// client that reads only during a turn is not dead, and TCP finds one that is.
			s.raw.frames.QueuePing()
		case <-drain:
			drain, idle = nil, s.refuseNew()
		case <-idle:
			stopping = true
		case <-ctx.Done():
			stopping = true
		}
	}
	defer s.cutOffSoon().Stop()
	<-s.refuseNew()
	_ = s.conn.Close(websocket.StatusServiceRestart, "statefuld is shutting down") // It fails if the client went first.
}

// cutOffSoon closes the connection after closeTimeout, so that a client which neither
// reads nor answers cannot hold a closing socket open.
func (s *socket) cutOffSoon() *time.Timer {
	return time.AfterFunc(closeTimeout, func() { _ = s.raw.Close() })
}
