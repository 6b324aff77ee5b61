// Package ws speaks the Responses API's WebSocket mode: frames, lanes, pings and
// closing. What a request means is up to its caller.
//
// A client may compress its messages with permessage-deflate. One that offers the
// subprotocol statefuld.zstd.v1 may also send binary messages that are flushed
// pieces of one zstd stream, with a window of at most 1 MiB.
package ws

import (
	"cmp"
	"context"
	"io"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/statefuld/statefuld/internal/middleware"
	"github.com/statefuld/statefuld/internal/subprotocol"
	"github.com/statefuld/statefuld/internal/wire"
)

// Error is a failure as a client is told of it. Return one from Create to choose
// the status, the code and the message of the error frame. Any other error is
// sent as a 500 that says nothing of its cause.
type Error = wire.Error

// Request is one response.create frame.
type Request struct {
	Frame    []byte // not yet checked, beyond its type and lane
	Lane     string // its stream_id, or ""
	WireSize int64  // about what it took on the wire

	// Send writes events, which are JSON objects, to the client at once. It adds
	// the lane's stream_id to each. It fails once the client has gone.
	Send func(events [][]byte) error
}

// Options configure [Serve]. Only Create is required.
type Options struct {
	// Create answers a request. It is called for one request of a lane at a
	// time, and for several lanes at once. Its context ends when the client hangs
	// up. An error is sent as an error frame, so return one only in place of events.
	Create func(context.Context, Request) error

	// Interrupt is told of each response.interrupt. It must not block.
	Interrupt func(responseID string)

	// Received is told of the bytes that are read from the connection.
	Received func(n int)

	// MaxMessageSize bounds one message after decompression. The default is 128 MiB.
	MaxMessageSize int64

	// Meter, if set, lets the caller bound the memory of messages over many sockets.
	// Each message is read through the reader that it returns, and release is called
	// once the message is no longer held. If that reader fails with an [Error], the
	// message is skipped and refused, and the socket stays usable.
	Meter func(message io.Reader) (metered io.Reader, release func())

	// Refuse, if set, answers in place of Create a request that Meter's reader failed.
	// The Frame has only the request's short fields. Its error is sent as Create's is.
	Refuse func(r Request, reason error) error

	// Failed, if set, is told of each error that Serve answers with and that neither Create
	// nor Refuse returned: a failed upgrade, a frame that is refused, or a panic in Create.
	// It may be called from several goroutines at once.
	Failed func(error)

	// Advise, if set, words the hint of an error that has one. What it returns is
	// added to the error's message.
	Advise func(*Error) string

	// Drain, once closed, makes the socket refuse new requests, and close when
	// it has answered those that it has, with a code that makes clients reconnect.
	Drain <-chan struct{}
}

// These are variables so that tests can shorten them.
var (
	pingInterval = 20 * time.Second // nginx closes a socket that is idle for 60 s
	stallTimeout = 60 * time.Second // for a client that takes nothing, or stops in the middle of a message
)

// closeTimeout is the time that a socket gets for its last words.
const closeTimeout = 2 * time.Second

// A socket is one connection. The goroutine of Serve reads it, another tends it,
// and each lane with work has one.
type socket struct {
	opts Options
	conn *websocket.Conn
	link *link
	*lanes

	zstd *subprotocol.Reader // nil until a message needs it

	controls controls
}

// Serve upgrades a request and serves the socket until it closes, and until
// every call of Create has returned. If the upgrade fails, it has answered the
// request. It does not check who is asking: do that first, Origin included.
//
// When the request's context ends, so do the running requests, and then the socket.
func Serve(w http.ResponseWriter, r *http.Request, o Options) {
	o.MaxMessageSize = cmp.Or(o.MaxMessageSize, 128<<20)
	s := &socket{opts: o, lanes: newLanes(o.MaxMessageSize)}
	if err := middleware.CheckSocket(w); err != nil {
		s.refuseUpgrade(w, wire.AsError(err))
		return
	}
	hijacker := &hijacker{ResponseWriter: w, received: o.Received}
	conn, err := websocket.Accept(hijacker, r, &websocket.AcceptOptions{
		InsecureSkipVerify: true,
		Subprotocols:       []string{subprotocol.Name},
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
	conn.SetReadLimit(-1) // its own limit closes the socket with no error frame

	ctx, hangUp := context.WithCancel(r.Context())
	s.conn, s.link = conn, hijacker.link
	var tender sync.WaitGroup
	tender.Go(func() { s.tend(ctx) })

	s.read(ctx)
	hangUp()
	_ = conn.CloseNow() // it has failed or been closed already
	s.workers.Wait()
	tender.Wait()
	s.controls.writers.Wait()
}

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
			s.sendControl(pingFrame, nil)
		case <-drain:
			drain, idle = nil, s.refuseNew()
		case <-idle:
			stopping = true
		case <-ctx.Done():
			stopping = true
		}
	}
	// A client that neither reads nor answers must not hold up the server.
	cutOff := time.AfterFunc(closeTimeout, func() { _ = s.link.Close() })
	defer cutOff.Stop()
	<-s.refuseNew()
	_ = s.conn.Close(websocket.StatusServiceRestart, "statefuld is shutting down") // fails if the client went first
}
