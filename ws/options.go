package ws

import (
	"context"
	"io"
	"net/http"

	"github.com/statefuld/statefuld/internal/wire"
)

// Request is one response.create frame.
type Request struct {
	Frame    []byte // not yet checked, beyond its type and lane
	Lane     string // its stream_id, or "", or the name of its lane on a link
	WireSize int64  // about what it took on the wire

	// Header is the handshake's. On a link, the headers that name a thread are the request's own. Do not change it.
	Header http.Header

	// CanResume says that the client is a statefuld which comes back for the answer if the socket is lost.
	CanResume bool

	// Send writes events, which are JSON objects, to the client at once. It adds
	// the lane's stream_id to each. It fails once the client has gone.
	Send func(events [][]byte) error
}

// Options configure [Serve]. Only Create is required.
type Options struct {
	// Create answers a request. It is called for one request of a lane at a
	// time, and for several lanes at once. Its context ends when the client hangs
	// up. An error is sent as an error frame, so return one only in place of events.
	// An httpapi.Error chooses the status, the code and the message. Any other
	// error is sent as a 500 that says nothing of its cause.
	Create func(context.Context, Request) error

	// Interrupt is told of each response.interrupt. It must not block.
	Interrupt func(responseID string)

	// Steer and Inject, if set, are given each response.steer and response.inject, and must not
	// keep the frame. They answer through the Send of the request that the frame is about, which
	// works after Create has returned. An error is sent as the frame's own failure event.
	// No other frame is read meanwhile. If one is nil, its frames all fail.
	Steer, Inject func(frame []byte) error
	// AllowAnyOrigin lets in the pages of other sites. Set it only if you check the Origin yourself.
	AllowAnyOrigin bool

	// Received is told of the bytes that are read from the connection.
	Received func(n int)

	// Packed is told, on a link, how many bytes of events were sent and about how many they took on the wire. It must not block.
	Packed func(plain, sent int)

	// MaxMessageSize bounds one message after decompression. The default is 128 MiB.
	MaxMessageSize int64

	// Drain, once closed, makes the socket refuse new requests, and close when
	// it has answered those that it has, with a code that makes clients reconnect.
	Drain <-chan struct{}

	// Meter, if set, lets the caller bound the memory of messages over many sockets.
	// Each message is read through the reader that it returns, and release is called
	// once the message is no longer held. If that reader fails with an httpapi.Error, the
	// message is skipped and refused, and the socket stays usable. A link's message comes in
	// pieces, and the reader is read again after the io.EOF of each.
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
	Advise wire.Advisor

	maxExcess int64 // zero means defaultMaxExcess
}
