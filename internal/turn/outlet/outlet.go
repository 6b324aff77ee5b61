// Package outlet holds the one stream that a client sees of a turn. The stream
// outlives every attempt at the upstream, so response.created is sent once and the
// numbering of events has no gap. While there is nothing to send, it sends keepalives.
package outlet

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wire"
)

// ErrUndelivered is wrapped around the error of a delivery.
var ErrUndelivered = errors.New("cannot deliver events")

// An Outlet repairs an upstream's events and delivers them. One goroutine may use
// it, beside that of [Outlet.KeepAlive].
type Outlet struct {
	deliver func([][]byte) error // nil if nobody wants events

	// mu orders the turn's goroutine and that of the keepalives.
	mu       sync.Mutex
	writer   *delta.Writer
	step     *delta.Step
	outcome  wire.Outcome
	failure  *failure.Upstream
	started  bool // the client has had response.created
	interval time.Duration
	silence  *time.Timer
	broken   error // a panic in a keepalive, which fails the next Push
}

// New returns an outlet. If deliver is nil, it only builds the response.
func New(options delta.Options, deliver func(events [][]byte) error) *Outlet {
	o := &Outlet{deliver: deliver}
	o.writer = delta.NewWriter(options)
	o.step = o.writer.Step(delta.StepOptions{})
	return o
}

// Divert starts the stream, and gives its events to deliver in place of the client.
// It returns the opening events, which it does not deliver.
func (o *Outlet) Divert(deliver func(events [][]byte) error) (opening [][]byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.started, o.deliver = true, deliver
	o.writer.Start()
	return o.writer.Flush()
}

// Started reports whether response.created has gone out. A nil Outlet has not started.
func (o *Outlet) Started() bool {
	if o == nil {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.started
}

// Push takes Responses events that make up a whole answer. With none, it only starts the stream.
func (o *Outlet) Push(events ...[]byte) (done bool, err error) {
	return o.Write(func(step *delta.Step) { delta.NewRepairer(step).Push(events...) })
}

// Write lets an answer write to the step, and reports whether that has ended it.
func (o *Outlet) Write(write func(*delta.Step)) (done bool, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.broken != nil {
		return false, o.broken
	}
	o.writer.Start()
	write(o.step)
	if o.step.Done() {
		result := o.step.Result()
		o.outcome, o.failure = result.Outcome, result.Failure
		o.writer.End(o.outcome)
	}
	return o.step.Done(), o.send(o.writer.Flush())
}

// SendOwn sends an event of statefuld's own, which is no part of the response.
func (o *Outlet) SendOwn(event []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_ = o.send([][]byte{event}) // If this fails the client has gone, and nobody is left to tell.
}

// SendTerminal sends the last event. Call it after the keepalives have been stopped.
func (o *Outlet) SendTerminal(at time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_ = o.send(o.writer.Terminal(at)) // If this fails the client has gone, and nobody is left to tell.
}

func (o *Outlet) send(events [][]byte) error {
	if o.deliver == nil || len(events) == 0 {
		return nil
	}
	o.started = true
	if err := o.deliver(events); err != nil {
		return fmt.Errorf("%w: %w", ErrUndelivered, err)
	}
	if o.silence != nil {
		o.silence.Reset(o.interval)
	}
	return nil
}
