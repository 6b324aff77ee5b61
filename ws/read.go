package ws

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// read handles messages until the connection ends. It goes on while turns run,
// to see a hang-up, an interrupt or a ping.
func (s *socket) read(ctx context.Context) {
	for counted := int64(0); ; counted = s.link.read.Load() {
		// Cancelling a read would kill the socket before its last events are out.
		_, message, err := s.conn.Reader(context.WithoutCancel(ctx))
		if err != nil {
			return
		}
		frame, err := io.ReadAll(io.LimitReader(message, s.opts.MaxMessageSize+1))
		if err != nil {
			return
		}
		if int64(len(frame)) <= s.opts.MaxMessageSize {
			s.handle(ctx, frame, s.link.read.Load()-counted)
			continue
		}
		lane, _ := laneOf(frame)
		if _, err := io.Copy(io.Discard, message); err != nil {
			return
		}
		s.refuse(lane, wire.TooLarge(http.StatusBadRequest, s.opts.MaxMessageSize))
	}
}

func (s *socket) handle(ctx context.Context, frame rawjson.Value, wireSize int64) {
	frame = bytes.TrimPrefix(frame, []byte("\uFEFF"))
	kind := frame.Get("type").Str()
	lane, err := laneOf(frame)
	if kind != "response.create" { // which is checked whole when its turn comes
		if _, invalid := wire.DecodeObject(frame); invalid != nil {
			err = invalid
		}
	}
	switch {
	case err != nil:
	case kind == "response.create":
		send := func(events [][]byte) error { return s.send(lane, events) }
		err = s.enqueue(ctx, Request{Frame: frame, Lane: lane, WireSize: wireSize, Send: send}, s.answer)
	case kind == "response.interrupt":
		if s.opts.Interrupt != nil {
			s.opts.Interrupt(frame.Get("response_id").Str())
		}
	case kind == "response.steer":
		_ = s.send(lane, [][]byte{steeringNotSupported(frame)}) // a failed write ends the socket
	default:
		err = wire.BadParam("type", `must be "response.create", "response.interrupt" or "response.steer", not %.64q.`, kind)
	}
	if err != nil {
		s.refuse(lane, err)
	}
}

func (s *socket) answer(ctx context.Context, r Request) {
	if err := s.opts.Create(ctx, r); err != nil {
		s.refuse(r.Lane, err)
	}
}

var laneName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,256}$`)

func laneOf(frame rawjson.Value) (string, error) {
	id := frame.Get("stream_id")
	if id.Null() || laneName.Match(id.Text()) {
		return id.Str(), nil
	}
	return "", wire.Errorf(http.StatusBadRequest, "invalid_stream_id",
		"'stream_id' must be 1 to 256 letters, digits, underscores, dots and hyphens.").On("stream_id")
}

func steeringNotSupported(frame rawjson.Value) rawjson.Value {
	failure := wire.Errorf(http.StatusBadRequest, "steering_not_supported", "statefuld cannot steer a running response. Send the input in the next response.create.")
	steer := rawjson.Object{rawjson.Field("previous_response_id", frame.Get("previous_response_id")), rawjson.Field("input", frame.Get("input"))}
	return rawjson.Object{
		rawjson.Text("type", "response.steer.failed"), rawjson.Field("sequence_number", rawjson.Int(0)),
		rawjson.Field("steer", steer.Raw()), rawjson.Field("error", wire.ErrorObject(failure)),
	}.Raw()
}
