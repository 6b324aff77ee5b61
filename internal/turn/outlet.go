package turn

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
)

// An outlet is the one stream that a client sees of a turn. It outlives every
// attempt at the upstream, so response.created is sent once and the numbering of
// events has no gap. While there is nothing to send, it sends keepalives.
type outlet struct {
	deliver func([][]byte) error     // nil if nobody wants events
	raise   func(call []byte) []byte // of the attempt that is running

	// mu orders the turn's goroutine and that of the keepalives. Once the
	// keepalives have been stopped, the turn needs no lock.
	mu       sync.Mutex
	stream   *delta.Stream
	started  bool // the client has had response.created
	interval time.Duration
	silence  *time.Timer
	broken   error // a panic in a keepalive, which fails the next push
}

// newOutlet returns an outlet that delivers nothing until deliver is set.
func newOutlet(options delta.Options) *outlet {
	o := &outlet{}
	options.Raise = func(call []byte) []byte { return o.raise(call) }
	o.stream = delta.New(options)
	return o
}

// restart forgets the answer of an earlier attempt, if there was one.
func (o *outlet) restart() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stream.Restart()
}

// expect tells the outlet how to raise the calls of the answer that is about to
// come, and how to mark its reasoning.
func (o *outlet) expect(raise func(call []byte) []byte, origin string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.raise = raise
	o.stream.MarkOrigin(origin)
}

// push takes events of the upstream's. With none, it only starts the stream.
func (o *outlet) push(events ...[]byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.broken != nil {
		return o.broken
	}
	return o.send(o.stream.Push(events...))
}

// end takes the clean end of the upstream's stream.
func (o *outlet) end() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.send(o.stream.End())
}

// interrupt ends the response with the items that it has finished.
func (o *outlet) interrupt() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stream.Interrupt()
}

func (o *outlet) setResponse(response []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stream.SetResponse(response)
}

// leadWith has the output start with an item of statefuld's own.
func (o *outlet) leadWith(item []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stream.LeadWith(item)
}

func (o *outlet) hasOutput() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.stream.HasOutput()
}

// An ending is how a stream ended, and when. The stored response and the
// terminal event are both made from it, so that they agree.
type ending struct {
	delta.Result
	at time.Time
}

func (e ending) incompleteReason() string {
	return rawjson.Value(e.Outcome).Get("incomplete_details", "reason").Str()
}

func (o *outlet) ending() ending {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now()
	return ending{o.stream.Result(now), now}
}

// sendTerminal sends the last event. Call it after the keepalives have been stopped.
func (o *outlet) sendTerminal(at time.Time) {
	_ = o.send(o.stream.Terminal(at)) // If this fails the client has gone, and nobody is left to tell.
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
// catch runs each, and returns its panic as an error.
func (o *outlet) keepAlive(interval time.Duration, catch func(func() error) error) (stop func()) {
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
				o.broken = cmp.Or(o.broken, catch(func() error {
					// A failure needs no handling here: the transport ends the turn of a client that has gone.
					_ = o.send(o.stream.Keepalive())
					return nil
				}))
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
