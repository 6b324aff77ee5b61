package outlet

import (
	"cmp"
	"sync"
	"time"
)

// KeepAlive sends a keepalive after each interval of silence, until stop has returned.
// catch runs each, and returns its panic as an error.
func (o *Outlet) KeepAlive(interval time.Duration, catch func(func() error) error) (stop func()) {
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
					o.writer.Keepalive()
					_ = o.send(o.writer.Flush())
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
