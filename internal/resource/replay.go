package resource

import (
	"context"
	"errors"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
)

// Replay sends the events of a background response that follow a sequence
// number, and follows it to its end. send is also called with no events.
func (t Tenant) Replay(ctx context.Context, id string, after int, send func([][]byte) error) error {
	response, err := t.backgroundResponse(ctx, id, "stream", "be streamed again")
	if err != nil {
		return err
	}
	return t.Follow(ctx, response, after, send)
}

// Follow is Replay for a response that the caller has. A stream that has begun
// always gets a terminal event, even if the run cannot be followed to its end.
func (t Tenant) Follow(ctx context.Context, response rawjson.Value, after int, send func([][]byte) error) error {
	id, r := response.Get("id").Str(), &replay{after: after, send: send}
	end, err := t.Store.Follow(ctx, t.Name, id, r.sendUnseen)
	if r.undelivered != nil || err != nil && !r.begun {
		return Explain(err, "Response", id)
	}
	// The log has no terminal event, since a run can be ended from outside.
	switch {
	case err != nil:
		return r.sendFailure(cutShort(response, Explain(err, "Response", id)))
	case end.Status == state.Lost:
		return r.sendFailure(present(end))
	}
	response = present(end)
	status := response.Get("status").Str()
	if status == wire.Cancelled { // The SDKs know no event for this.
		status = wire.Failed
	}
	return r.sendUnseen([][]byte{terminalEvent(status, r.next, response)})
}

// A replay is one client's stream of a run's events.
type replay struct {
	after int // The client has the events up to this sequence number.
	send  func([][]byte) error

	next        int // the sequence number of the log's next event
	begun       bool
	undelivered error
}

func (r *replay) sendUnseen(events [][]byte) error {
	seen := min(max(r.after-r.next, -1), len(events)-1) + 1
	r.next += len(events)
	r.begun = true
	r.undelivered = r.send(events[seen:])
	return r.undelivered
}

// sendFailure ends the stream with response.failed. A client may have had events
// that never reached the store, and then the event is numbered to follow those.
func (r *replay) sendFailure(response rawjson.Value) error {
	return r.send([][]byte{terminalEvent(wire.Failed, max(r.next, r.after+1), response)})
}

func terminalEvent(status string, sequence int, response rawjson.Value) []byte {
	return rawjson.Object{
		rawjson.Text("type", "response."+status), rawjson.Field("sequence_number", rawjson.Int(sequence)), rawjson.Field("response", response),
	}.Raw()
}

// cutShort returns the response that ends a stream whose run could not be followed to its end.
func cutShort(response rawjson.Value, cause error) rawjson.Value {
	reason := "The response's end could not be read."
	if errors.Is(cause, state.ErrUnavailable) {
		reason = "statefuld cannot use its store just now."
	} else if e, ok := errors.AsType[*wire.Error](cause); ok {
		reason = e.Message
	}
	failure := wire.Failure{Code: "server_error", Message: "This stream was cut short; retrieve the response to learn how it stands. " + reason}
	return response.Object().With(rawjson.Text("status", wire.Failed), rawjson.Field("error", rawjson.Marshal(failure))).Raw()
}
