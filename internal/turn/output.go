package turn

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/wire"
)

// errUndelivered is wrapped around the error of a delivery.
var errUndelivered = errors.New("cannot deliver events")

// An output joins a response's Writer to its client. The turn's goroutine uses it, beside
// that of the keepalives. It is an upstream.Output.
type output struct {
	deliver func([][]byte) error // nil if nobody wants events

	mu      sync.Mutex
	writer  *delta.Writer
	started bool      // the client has had response.created
	sentAt  time.Time // of the latest events
	broken  error     // a panic in a keepalive, which fails the turn's next write
}

func newOutput(o delta.Options, deliver func([][]byte) error) *output {
	return &output{writer: delta.NewWriter(o), deliver: deliver}
}

// Write lends the Writer to a function, and delivers what that wrote.
func (o *output) Write(write func(*delta.Writer)) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	write(o.writer)
	return cmp.Or(o.broken, o.send(o.writer.Flush()))
}

// change is for a change to the response that writes no event, and so cannot fail.
func (o *output) change(change func(*delta.Writer)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change(o.writer)
}

func (o *output) send(events [][]byte) error {
	if o.deliver == nil || len(events) == 0 {
		return nil
	}
	o.started = true
	if err := o.deliver(events); err != nil {
		return fmt.Errorf("%w: %w", errUndelivered, err)
	}
	o.sentAt = time.Now()
	return nil
}

// hasStarted reports whether response.created has gone out. A nil output has not started.
func (o *output) hasStarted() bool {
	if o == nil {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.started
}

// keepAlive sends a keepalive after each interval of silence, until stop has returned.
// catch runs each, and returns its panic as an error.
func (o *output) keepAlive(interval time.Duration, catch func(func() error) error) (stop func()) {
	if o.deliver == nil {
		return func() {}
	}
	silence, stopped := time.NewTimer(interval), make(chan struct{})
	var sender sync.WaitGroup
	sender.Go(func() {
		defer silence.Stop()
		for {
			select {
			case <-stopped:
				return
			case <-silence.C: // It is not reset for each delta, since setting a timer may wake another thread.
				silence.Reset(o.breakSilence(interval, catch))
			}
		}
	})
	return func() {
		close(stopped)
		sender.Wait()
	}
}

// breakSilence sends a keepalive if one is due, and returns how long it is until the next may be.
func (o *output) breakSilence(interval time.Duration, catch func(func() error) error) time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	if left := interval - time.Since(o.sentAt); left > 0 {
		return left
	}
	o.broken = cmp.Or(o.broken, catch(func() error {
		o.writer.Keepalive()
		// A failure needs no handling here: the transport ends the turn of a client that has gone.
		_ = o.send(o.writer.Flush())
		return nil
	}))
	return interval
}

// The methods below are for when no keepalives are running.

// divert starts the stream, and gives its events to deliver in place of the client.
// It returns the opening events, which it does not deliver.
func (o *output) divert(deliver func([][]byte) error) (opening [][]byte) {
	o.started, o.deliver = true, deliver
	o.writer.Start()
	return o.writer.Flush()
}

// sendOwn sends an event that is no part of the response.
func (o *output) sendOwn(event []byte) {
	_ = o.send([][]byte{event}) // If this fails the client has gone, and nobody is left to tell.
}

// sendTerminal sends the last event.
func (o *output) sendTerminal(outcome wire.Outcome, at time.Time) {
	o.writer.End(outcome)
	_ = o.send(o.writer.Terminal(at)) // If this fails the client has gone, and nobody is left to tell.
}
