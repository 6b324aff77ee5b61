package turn

import (
	"fmt"
	"sync"
	"time"

	"github.com/statefuld/statefuld/delta"
)

// An outlet sends a stream's events to the client, and keepalives when there are none.
type outlet struct {
	deliver func([][]byte) error // nil if nobody wants events

	// mu orders the turn's goroutine and that of the keepalives. Once
	// they are stopped, the turn needs no lock.
	mu       sync.Mutex
	stream   *delta.Stream
	started  bool // the client has had response.created
	interval time.Duration
	silence  *time.Timer
}

// Push takes upstream events.
func (o *outlet) Push(events ...[]byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.send(o.stream.Push(events...))
}

// End takes the clean end of the upstream's stream.
func (o *outlet) End() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.send(o.stream.End())
}

func (o *outlet) send(events [][]byte) error {
	if o.deliver == nil || len(events) == 0 {
		return nil
	}
	o.started = true
	if err := o.deliver(events); err != nil {
		return fmt.Errorf("%w: %w", errUndelivered, err)
	}
	if o.silence != nil {
		o.silence.Reset(o.interval)
	}
	return nil
}

// keepAlive sends a keepalive after each interval of silence, until stop has returned.
func (o *outlet) keepAlive(interval time.Duration) (stop func()) {
	if o.deliver == nil {
		return func() {}
	}
	o.interval, o.silence = interval, time.NewTimer(interval)
	stopped := make(chan struct{})
	var sender sync.WaitGroup
	sender.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-o.silence.C:
				o.mu.Lock()
				_ = o.send(o.stream.Keepalive()) // the transport ends the turn of a client that has gone
				o.mu.Unlock()
			}
		}
	})
	return func() {
		close(stopped)
		sender.Wait()
		o.silence.Stop()
		o.silence = nil
	}
}
