package link

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

const (
	// longestOutage is how long the far side keeps an answer that nobody reads.
	longestOutage = 2 * time.Minute
	// The first try to get back comes at once. The pauses before the others grow from one of these to the other.
	shortestPause, longestPause = 20 * time.Millisecond, time.Second
	// maxUnsureDials bounds the failed tries to learn whether the far side has a request that has a fallback.
	// Giving up may pay for the answer twice, and these tries hold up the fallback for only a third of a second.
	maxUnsureDials    = 5
	longestUnsureWait = 3 * time.Second
)

// A flight is the reply to a named request. When its socket is lost, it asks on another for
// the events that it lacks, so its reader notices nothing. It is for one goroutine.
type flight struct {
	approach
	ctx  context.Context // the call's
	name string

	conn          *lane  // nil while the link is down
	socketID      uint64 // of the latest conn
	isResumed     bool   // conn is not the one that the request was sent on
	isReading     bool   // the far side has said that the events follow on conn
	isInterrupted bool   // the request has been cancelled on conn

	isTaken  bool // the far side has had the request
	received int  // the number of the reply's events
	hasEnded bool // the far side has said its last word
	failure  error

	loss        error     // why the latest conn was given up
	lostAt      time.Time // when the first was, since the last event
	pause       time.Duration
	failedDials int
}

func (p approach) newFlight(ctx context.Context, conn *lane) *flight {
	return &flight{approach: p, ctx: ctx, name: rand.Text(), conn: conn, socketID: conn.ID()}
}

func (f *flight) ID() uint64           { return f.socketID }
func (*flight) reachesStatefuld() bool { return true }

// Next returns the next events. ctx ends only the wait for them, and not a try to get back.
func (f *flight) Next(ctx context.Context) ([][]byte, error) {
	for f.failure == nil {
		if events, err := f.step(ctx); len(events) > 0 || err != nil {
			return events, err
		}
	}
	return nil, f.failure
}

// step makes one try to get back, or reads once.
func (f *flight) step(ctx context.Context) ([][]byte, error) {
	if f.conn == nil {
		f.failure = f.resume()
		return nil, nil
	}
	messages, err := f.conn.Next(ctx)
	if errors.Is(err, errLost) {
		f.lose(err)
		return nil, nil
	}
	events := messages[:0]
	for _, message := range messages {
		if f.conn != nil && f.failure == nil && f.take(message) {
			events = append(events, message)
		}
	}
	if len(events) > 0 {
		f.received, f.lostAt = f.received+len(events), time.Time{}
		f.hasEnded = f.hasEnded || isLast(events[len(events)-1])
	}
	return events, err
}

// take reports whether a message is an event of the reply, and acts on any other.
func (f *flight) take(message rawjson.Value) bool {
	state, isState := wire.ReadLinkState(message, f.name)
	switch {
	case !isState && (f.isReading || !f.isResumed):
		return true
	case !isState:
		f.takeRefusal(failure.Read(0, message).Scrubbed(f.scrub))
	case state == wire.LinkTaken:
		f.isTaken, f.isReading, f.pause = true, true, 0
	case state == wire.LinkLater:
		f.lose(failure.Newf(failure.Cut, "The upstream cannot resume the answer just now."))
	case state == wire.LinkUnknown && !f.isTaken && f.isResumed:
		f.hasEnded, f.failure = true, fmt.Errorf("%w: %w", errLost, f.loss) // It is safe to send the request again.
	case state != "":
		f.hasEnded, f.failure = true, cannotResume("the far side no longer has the answer")
	}
	return false
}

// takeRefusal takes an error that the far side sent in place of resuming.
func (f *flight) takeRefusal(refusal *failure.Upstream) {
	if isOfTheKey(refusal) {
		f.hasEnded, f.failure = true, refusal
	} else {
		f.lose(refusal)
	}
}

func isOfTheKey(err error) bool {
	f, failed := errors.AsType[*failure.Upstream](err)
	return failed && (f.Status == http.StatusUnauthorized || f.Status == http.StatusForbidden)
}

func cannotResume(reason string) *failure.Upstream {
	return failure.Newf(failure.Cut, "The upstream's stream broke off, and cannot be resumed: %s.", reason)
}

func isLast(event rawjson.Value) bool {
	switch string(event.Get("type").Text()) {
	case "response.completed", "response.incomplete", "response.failed", "error":
		return true
	}
	return false
}

func (f *flight) lose(reason error) {
	f.hangUp()
	f.isReading, f.isInterrupted, f.loss = false, false, reason
	if f.lostAt.IsZero() {
		f.lostAt = time.Now()
	}
}

// resume tries once to ask for the rest of the reply. It returns an error if there is no point in trying again.
func (f *flight) resume() error {
	if time.Since(f.lostAt) > longestOutage {
		return cannotResume(fmt.Sprintf("the link has been down for %v", longestOutage))
	}
	select {
	case <-time.After(f.pause):
	case <-f.ctx.Done():
		return context.Cause(f.ctx)
	}
	f.pause = min(max(2*f.pause, shortestPause), longestPause)
	isAwaited := f.isTaken || f.mayWait()
	conn, err := f.connect(f.ctx, 0, isAwaited)
	if err != nil {
		f.failedDials++
	}
	// A dial that has hung shows a link that is down, so the fallback does not wait for another.
	givesUp := !isAwaited && (f.failedDials >= maxUnsureDials || time.Since(f.lostAt) > longestUnsureWait)
	switch {
	case f.ctx.Err() != nil && err != nil:
		return context.Cause(f.ctx)
	case err != nil && (givesUp || isOfTheKey(err)):
		return err
	case err != nil:
		return nil //nolint:nilerr // The link is still down, and the caller tries again.
	case !conn.canResume():
		conn.Release()
		f.hasEnded = true
		return cannotResume("the far side is now of an older release")
	}
	f.conn, f.socketID, f.isResumed = conn, conn.ID(), true
	f.send("response.create", wire.LinkRequest{Name: f.name, IsResume: true, After: f.received}.Members()...)
	return nil
}

func (f *flight) send(frameType string, members ...rawjson.Member) {
	frame := rawjson.Object{rawjson.Text("type", frameType)}.With(members...).Raw()
	if err := f.conn.Send(f.ctx, bytes.NewReader(frame)); err != nil {
		f.lose(err)
	}
}

func (f *flight) Release() {
	if f.conn != nil {
		f.conn.Release()
		f.conn = nil
	}
}

// Close cancels a request whose reply has not ended, without waiting for that.
func (f *flight) Close() {
	if f.hasEnded || !f.cancels.start(f.cancel) {
		f.hangUp()
	}
}

func (f *flight) hangUp() {
	if f.conn != nil {
		f.conn.Close()
		f.conn = nil
	}
}
