package link

import (
	"context"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
)

const (
	// maxCancels bounds the cancels that are under way. The far side ends any other turn once nobody has read it for long.
	maxCancels = 1024
	// lastCancelTime is how long cancels may hold up the closing of a link.
	lastCancelTime = time.Second
)

// cancel stops a flight's turn at the far side, to which a lost socket is no reason to stop. It
// reads on as usual, across further losses, and interrupts the request wherever it is being read.
func (f *flight) cancel(ctx context.Context) {
	defer f.hangUp()
	f.ctx, f.absence, f.failure = ctx, nil, nil
	f.isTaken = true // It may have been, so the link is waited for.
	for f.failure == nil && !f.hasEnded {
		if f.isReading && !f.isInterrupted {
			f.isInterrupted = true
			f.send("response.interrupt", rawjson.Text("response_id", f.name))
		}
		if _, err := f.step(ctx); ctx.Err() != nil {
			return
		} else if err != nil {
			f.lose(err)
		}
	}
}

// cancels owns the goroutines that cancel a link's flights.
type cancels struct {
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	slots   chan struct{}

	mu       sync.Mutex
	isClosed bool
}

func newCancels() *cancels {
	c := &cancels{slots: make(chan struct{}, maxCancels)}
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c
}

// start reports whether there was room for a cancel. A call can outlast its link, as
// after a reload. Nobody would then wait for a goroutine, so the caller waits instead.
func (c *cancels) start(cancel func(context.Context)) bool {
	c.mu.Lock()
	if c.isClosed {
		c.mu.Unlock()
		ctx, stop := context.WithTimeout(context.Background(), lastCancelTime)
		defer stop()
		cancel(ctx)
		return true
	}
	defer c.mu.Unlock()
	select {
	case c.slots <- struct{}{}:
	default:
		return false
	}
	c.running.Go(func() {
		defer func() { <-c.slots }()
		ctx, stop := context.WithTimeout(c.ctx, longestOutage)
		defer stop()
		cancel(ctx)
	})
	return true
}

func (c *cancels) close() {
	c.mu.Lock()
	c.isClosed = true
	c.mu.Unlock()
	defer c.stop()
	defer time.AfterFunc(lastCancelTime, c.stop).Stop()
	c.running.Wait()
}
