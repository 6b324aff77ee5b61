package link

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/api"
	"github.com/statefuld/statefuld/upstream/internal/socket"
)

// On a socket, some refusals come as response.created and then at once response.failed.
// Waiting this long for the second lets them reach a client over HTTP as a status.
// The wait ends at the first output. It is a variable so that tests can lengthen it.
var refusalGrace = 50 * time.Millisecond

const (
	maxIDLength = 256
	maxPrelude  = 256 // events that are held while nothing has been accepted
)

// An answer is the far side's reply to one frame. It is for one goroutine.
type answer struct {
	ctx        context.Context // the call's, which ends the reads of its answer
	conn       *socket.Conn
	scrub      func(string) string
	askedModel string
	remember   func(output []rawjson.Value) // is called when the response completes; may be nil

	held    [][]byte // events that were read before the caller asked for them
	failure error    // comes after them
	items   []rawjson.Value
	relayed api.Relayed

	hasBegun, hasOutput, hasEnded bool
	isReusable                    bool        // nothing more of this reply can come on the socket
	completed                     farResponse // zero unless the response has completed
}

// awaitAcceptance reads until it is clear that the far side has taken the request, or has not.
func (a *answer) awaitAcceptance() error {
	if err := a.readUntil(func() bool { return a.hasBegun || a.hasOutput || a.hasEnded }); err != nil {
		return err
	}
	grace, cancel := context.WithTimeout(a.ctx, refusalGrace)
	defer cancel()
	for !a.hasOutput && !a.hasEnded && grace.Err() == nil {
		if err := a.hold(grace); err != nil && grace.Err() == nil {
			return err
		}
	}
	return a.refusal()
}

func (a *answer) readUntil(isEnough func() bool) error {
	for !isEnough() {
		if err := a.hold(a.ctx); err != nil {
			return err
		}
	}
	return a.refusal()
}

// refusal returns the reply's failure, unless there is output to hand on before it.
func (a *answer) refusal() error {
	if a.hasOutput {
		return nil
	}
	return a.failure
}

// hold reads events, and keeps them for Next.
func (a *answer) hold(ctx context.Context) error {
	if len(a.held) > maxPrelude {
		return failure.Newf(failure.Broken, "The upstream sent more than %d events and began no answer.", maxPrelude)
	}
	events, err := a.read(ctx)
	for _, event := range events {
		a.held = append(a.held, bytes.Clone(event))
	}
	return err
}

func (a *answer) Next() ([][]byte, error) {
	for len(a.held) == 0 && !a.hasEnded {
		if events, err := a.read(a.ctx); len(events) > 0 || err != nil {
			return events, err
		}
	}
	held := a.held
	a.held = nil
	switch {
	case len(held) > 0:
		return held, nil
	case a.failure != nil:
		return nil, a.failure
	}
	return nil, io.EOF
}

// read returns the events that have arrived, up to the reply's end. A failure is kept out of them.
func (a *answer) read(ctx context.Context) ([][]byte, error) {
	events, err := a.conn.Next(ctx)
	for i, event := range events {
		a.see(event)
		if !a.hasEnded {
			continue
		}
		if a.failure == nil {
			i++
		}
		return events[:i], nil
	}
	return events, err
}

func (a *answer) see(event rawjson.Value) {
	switch event.Get("type").Str() {
	case "response.created":
		a.hasBegun = true
		a.noteChanges(event.Get("response"))
	case "response.output_item.added":
		a.hasOutput = true
	case "response.output_item.done":
		a.hasOutput, a.items = true, append(a.items, bytes.Clone(event.Get("item")))
	case "response.completed":
		a.hasEnded, a.isReusable = true, true
		a.complete(event)
	case "response.incomplete":
		a.hasEnded, a.isReusable = true, true
	case "response.failed":
		a.hasEnded, a.isReusable, a.failure = true, true, a.readFailure(event)
	case "error": // Inside a response, a response.failed may still follow.
		a.hasEnded, a.failure = true, a.readFailure(event)
		a.isReusable = !a.hasBegun && !isLost(a.failure)
	}
}

// noteChanges keeps what a far statefuld says of its adaptations and its fallback, for our own client.
func (a *answer) noteChanges(response rawjson.Value) {
	if _, isStatefuld := wire.ParseID(response.Get("id").Str()); !isStatefuld {
		return
	}
	if model := response.Get("model").Str(); model != a.askedModel {
		a.relayed.Model = model
	}
	for name := range response.Get("statefuld", "adapted").Elements() {
		a.relayed.Adapted = append(a.relayed.Adapted, name.Str())
	}
	for name := range response.Get("statefuld", "dropped").Elements() {
		a.relayed.Dropped = append(a.relayed.Dropped, name.Str())
	}
}

func (a *answer) complete(event rawjson.Value) {
	id := event.Get("response", "id").Str()
	if !rawjson.Valid(event) || id == "" || len(id) > maxIDLength {
		return
	}
	// Some upstreams leave the output out of the last event.
	if output := slices.Collect(event.Get("response", "output").Elements()); len(output) > 0 {
		a.hasOutput, a.items = true, output
	}
	a.completed = farResponse{id: id, socket: a.conn.ID()}
	if a.remember != nil {
		a.remember(a.items)
	}
}

// readFailure classifies a failure. If the far side has decided to stop Codex, that
// stands, although its words may be those of a failure that passes.
func (a *answer) readFailure(event rawjson.Value) *failure.Upstream {
	if response := event.Get("response"); response != nil {
		event = rawjson.Object{rawjson.Field("error", response.Get("error"))}.Raw()
	}
	f := failure.Read(0, event).Scrubbed(a.scrub)
	f.Relayed = true
	if f.Code == codex.CodeStop {
		f.Kind, f.Delay, f.ResetsAt = failure.Refused, 0, time.Time{}
	}
	return f
}

// isLost reports whether a socket has gone, or says that it is about to. Another may work.
func isLost(err error) bool {
	f, failed := errors.AsType[*failure.Upstream](err)
	return errors.Is(err, socket.ErrLost) || failed && (f.Code == wire.ShuttingDown().Code || f.Code == "websocket_connection_limit_reached")
}

func (*answer) Repairs() repair.Set { return 0 }

func (a *answer) Relayed() api.Relayed { return a.relayed }

// Close hangs up on a reply that has not ended, which ends its call to the model.
func (a *answer) Close() {
	switch {
	case a.conn == nil:
	case a.isReusable:
		a.conn.Release()
	default:
		a.conn.Close()
	}
	a.conn = nil
}
