package httpapi

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/turn"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/ws"
)

// upgrade runs turns over a WebSocket.
func (s *Server) upgrade(r *request) (rawjson.Value, error) {
	if !asksForSocket(r.Request()) {
		// On this status Codex goes on over HTTP at once.
		return nil, wire.Errorf(http.StatusUpgradeRequired, "upgrade_required",
			"GET /responses is a WebSocket. If a proxy is in between, have it pass on the Upgrade and Connection headers.")
	}
	sock := &socket{handshake: r, turns: s.turns.NewSocket(), flights: newSocketFlights()}
	defer s.turns.CloseSocket(sock.turns)
	defer sock.chargeDownload()
	defer sock.awaitFlights()
	s.metrics.OpenSockets.Inc()
	defer s.metrics.OpenSockets.Dec()

	received := s.metrics.ClientReceived.WithLabelValues("websocket")
	ws.Serve(r.Response(), r.Request().WithContext(r.ctx), ws.Options{
		Create:         sock.create,
		Interrupt:      sock.interrupt,
		Steer:          sock.steer,
		Inject:         sock.turns.Inject,
		Received:       func(n int) { received.Add(float64(n)) },
		Packed:         sock.notePacked,
		MaxMessageSize: s.opts.MaxRequestSize,
		Drain:          r.group.draining,
		Meter:          s.meter,
		Refuse:         sock.refuse,
		Failed:         sock.logFailure,
		Advise:         s.opts.Advise,
	})
	return nil, nil
}

func asksForSocket(r *http.Request) bool {
	return httpguts.HeaderValuesContainsToken(r.Header["Upgrade"], "websocket")
}

// meter counts a socket's message towards the room for requests in flight.
func (s *Server) meter(message io.Reader) (metered io.Reader, release func()) {
	claim := s.room.Claim()
	return claim.Meter(message), claim.Release
}

// A socket makes turns of the frames that follow a handshake.
type socket struct {
	handshake *request
	turns     *turn.Socket
	flights   *socketFlights

	// These gather a link's download between charges, so that a token does not cost a visit to the ledger.
	plainBytes, sentBytes atomic.Int64
}

func (s *socket) notePacked(plain, sent int) {
	s.plainBytes.Add(int64(plain))
	s.sentBytes.Add(int64(sent))
}

func (s *socket) chargeDownload() {
	s.handshake.member().ChargeOutsideTurn(ledger.Counts{DownloadPlain: s.plainBytes.Swap(0), DownloadSent: s.sentBytes.Swap(0)})
}

func (s *socket) create(ctx context.Context, frame ws.Request) error {
	defer s.chargeDownload()
	server := s.handshake.server
	who, err := server.gate.admit(s.handshake.Request()) // The key may have been removed since the handshake.
	if err != nil {
		return err
	}
	named, err := takeLinkRequest(&frame)
	if err != nil {
		s.logFailure(err)
		return err
	}
	if named.Name != "" {
		return s.serveFlight(ctx, named, s.call(who, frame))
	}
	_, err = server.turns.Run(ctx, s.call(who, frame))
	return err
}

func (s *socket) refuse(frame ws.Request, reason error) error {
	if named, _ := takeLinkRequest(&frame); named.IsResume {
		return frame.Send([][]byte{wire.LinkLater.Event(named.Name)})
	}
	return s.handshake.server.turns.Refuse(s.call(s.handshake.caller, frame), reason)
}

func (s *socket) logFailure(err error) {
	r := s.handshake
	r.server.logRefusal(refusal{request: r.Request(), transport: "websocket", keyName: r.caller.keyName, err: err})
}

func (s *socket) call(who caller, frame ws.Request) turn.Call {
	r := s.handshake
	call := turn.Call{Caller: r.as(who), Body: frame.Frame, Received: frame.WireSize, Socket: s.turns, Lane: frame.Lane, Send: frame.Send}
	call.Header = who.headerForUpstream(frame.Header)
	if r.group == r.server.work.late {
		call.Drained = r.group.draining
	}
	return call
}
