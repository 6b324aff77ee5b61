package wsconn

import (
	"bytes"
	"sync"
)

// maxWaitingControls bounds the frames that wait. The oldest is dropped, as the
// protocol asks only for an answer to the latest ping.
const maxWaitingControls = 16

// controls are the pings and pongs that wait for their turn to be written.
type controls struct {
	writers sync.WaitGroup

	mu      sync.Mutex
	waiting []control
}

type control struct {
	kind    Kind
	payload []byte
}

// QueuePing sends a ping when its turn comes. It does not block.
func (w *Writer) QueuePing() { w.queue(control{kind: Ping}) }

// QueuePong answers a ping when its turn comes. It does not block, so a socket's reader may call it.
func (w *Writer) QueuePong(payload []byte) { w.queue(control{Pong, bytes.Clone(payload)}) }

// Wait waits for the goroutines that write pings and pongs. Close the connection and stop queueing first.
func (w *Writer) Wait() { w.controls.writers.Wait() }

func (w *Writer) queue(frame control) {
	c := &w.controls
	c.mu.Lock()
	defer c.mu.Unlock()
	if frame.kind == Ping && len(c.waiting) > 0 {
		return // The socket is not idle, and our pings must not crowd out a pong.
	}
	switch len(c.waiting) {
	case 0:
		c.writers.Go(func() { _ = w.WriteBatch(c.moveTo) }) // If the connection has failed, its reader finds that too.
	case maxWaitingControls:
		c.waiting = c.waiting[1:]
	}
	c.waiting = append(c.waiting, frame)
}

func (c *controls) moveTo(b *Batch) {
	c.mu.Lock()
	frames := c.waiting
	c.waiting = nil
	c.mu.Unlock()
	for _, frame := range frames {
		b.Add(frame.kind, frame.payload)
	}
}
