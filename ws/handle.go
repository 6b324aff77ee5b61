package ws

import (
	"cmp"
	"context"
	"net/http"
	"regexp"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/internal/wsconn"
)

// handle answers a message, or queues it if it is a request.
func (s *socket) handle(ctx context.Context, m message) {
	kind, streamID := addressOf(m.frame)
	j, err := s.jobOf(m, streamID)
	r := j.Request
	switch {
	case m.tooLarge:
		err = wire.TooLarge(http.StatusBadRequest, s.opts.MaxMessageSize)
	case kind.Str() != "response.create":
		err = cmp.Or(checkObject(m.frame), err)
		if err == nil {
			err = s.handleOther(r, m.noRoom)
		}
	case err != nil:
	case m.noRoom != nil && s.opts.Refuse != nil:
		m.release()
		s.reply(r, func() error { return s.opts.Refuse(r, m.noRoom) })
		return
	case m.noRoom != nil:
		err = m.noRoom
	default: // The request is checked whole when its turn comes.
		if m.linkLane != nil {
			// Only an answer waits for credit. This goroutine would wait for a record that only it can read.
			j.Send = m.linkLane.sendOnCredit
		}
		err = s.enqueue(ctx, j, s.answer)
		if err == nil {
			return
		}
	}
	m.release()
	if err != nil {
		s.noteFailure(err)
		s.refuse(r.Send, err)
	}
}

// jobOf places a message in its lane. With an error, the job still says where to send that.
func (s *socket) jobOf(m message, streamID rawjson.Value) (job, error) {
	j := job{Request: Request{Frame: m.frame, WireSize: m.wireSize, CanResume: s.protocol >= wsconn.LinkV2}, release: m.release}
	if l := m.linkLane; l != nil {
		j.Lane, j.Header, j.Send, j.queue = l.name, l.header, l.send, queueKey{linkLane: l}
		return j, nil
	}
	lane, err := laneOf(streamID)
	j.Lane, j.Header, j.Send, j.queue = lane, s.header, s.sender(lane), queueKey{streamID: lane}
	return j, err
}

func checkObject(frame rawjson.Value) error {
	_, err := wire.DecodeObject(frame)
	return err
}

// handleOther answers a message that is not a response.create. An outline is enough
// for that, so an interrupt works even when the server has no room.
func (s *socket) handleOther(r Request, noRoom error) error {
	frame := rawjson.Value(r.Frame)
	switch kind := frame.Get("type").Str(); kind {
	case "response.interrupt":
		if s.opts.Interrupt != nil {
			s.opts.Interrupt(frame.Get("response_id").Str())
		}
	case "response.steer":
		s.steer(r, noRoom)
	case "response.inject":
		s.inject(r)
	default:
		return wire.BadParam("type", `must be "response.create", "response.interrupt" or "response.steer", not %.64q.`, kind)
	}
	return nil
}

func (s *socket) answer(ctx context.Context, r Request) {
	s.reply(r, func() error { return s.opts.Create(ctx, r) })
}

// reply runs the caller's answer to a request, and sends its error. A panic on a
// lane's goroutine would end the process, so it is sent as a 500.
func (s *socket) reply(r Request, answer func() error) {
	var err error
	if caught := report.CatchPanic(func() { err = answer() }); caught != nil {
		err = caught
		s.noteFailure(err)
	}
	if err != nil {
		s.refuse(r.Send, err)
	}
}

var laneName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,256}$`)

// addressOf returns a frame's type and stream_id. It finds both in one pass, as a frame may be large.
func addressOf(frame rawjson.Value) (kind, streamID rawjson.Value) {
	for name, value := range frame.Members() {
		switch {
		case string(name) == "type" && kind == nil:
			kind = value
		case string(name) == "stream_id" && streamID == nil:
			streamID = value
		}
	}
	return kind, streamID
}

func laneOf(id rawjson.Value) (string, error) {
	if id.Null() || laneName.Match(id.Text()) {
		return id.Str(), nil
	}
	return "", wire.Errorf(http.StatusBadRequest, "invalid_stream_id",
		"'stream_id' must be 1 to 256 letters, digits, underscores, dots and hyphens.").On("stream_id")
}
