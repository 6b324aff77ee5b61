package driver

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

// longestRun is the most bytes that cross in one direction between two cuts. A turn takes a
// few kB with its handshake, so many turns are cut, and some again while they resume.
const longestRun = 5000

// A relay stands between the two sides of a link, and cuts it at random byte offsets.
type relay struct {
	url      string
	up, down direction
	isArmed  atomic.Bool
	allowed  atomic.Int64 // the cuts that are left to this turn
}

// A direction counts the bytes to its next cut, over all connections. The seed gives the
// offsets, but what lies at them depends on timing too.
type direction struct {
	mu   sync.Mutex
	dice dice
	left int
	cuts atomic.Int64
}

func newRelay(t testing.TB, target string, d dice) *relay {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	r := &relay{url: "http://" + listener.Addr().String()}
	for _, way := range []*direction{&r.up, &r.down} {
		way.dice = dice{rand.New(rand.NewPCG(d.Uint64(), 0))}
		way.left = way.dice.IntN(longestRun)
	}
	accepted := &network{Listener: listener}
	var running sync.WaitGroup
	running.Go(func() {
		for near, err := accepted.Accept(); err == nil; near, err = accepted.Accept() {
			running.Go(func() { r.serve(t, near, target) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		accepted.takeDown()
		running.Wait()
	})
	return r
}

func (r *relay) serve(t testing.TB, near net.Conn, target string) {
	defer near.Close()
	far, err := new(net.Dialer).DialContext(t.Context(), "tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	defer context.AfterFunc(t.Context(), func() { far.Close() })()
	var isHidden atomic.Bool
	var both sync.WaitGroup
	pass := func(way *direction, to, from net.Conn) {
		if r.pass(way, to, from) {
			isHidden.Store(true)
		}
		near.Close()
		if !isHidden.Load() {
			far.Close()
		}
	}
	both.Go(func() { pass(&r.up, far, near) })
	pass(&r.down, near, far)
	_, _ = io.Copy(io.Discard, far) // After a hidden cut the far side writes on, until it gives up.
	both.Wait()
}

// pass copies until a cut or an error. It reports whether there was a cut that the far side is not to notice.
func (r *relay) pass(way *direction, to, from net.Conn) (isHidden bool) {
	buffer := make([]byte, 4096)
	for {
		n, err := from.Read(buffer)
		isCut := false
		if r.isArmed.Load() && r.allowed.Load() > 0 {
			n, isCut, isHidden = way.take(n)
		}
		if isCut {
			r.allowed.Add(-1)
		}
		if _, writeErr := to.Write(buffer[:n]); isCut || err != nil || writeErr != nil {
			return isHidden
		}
	}
}

// take returns how many of n bytes get through.
func (d *direction) take(n int) (passed int, isCut, isHidden bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if n <= d.left {
		d.left -= n
		return n, false, false
	}
	passed, d.left = d.left, d.dice.IntN(longestRun)
	d.cuts.Add(1)
	return passed, true, d.dice.oneIn(4)
}

// allowCuts bounds the cuts of the next turn, or a frame longer than longestRun could never cross. A near side
// with a fallback soon gives up on a request of which it has had no word, and may then pay twice, so it gets fewer.
func (w *world) allowCuts() {
	switch {
	case w.relay == nil:
	case w.hasSpare:
		w.relay.allowed.Store(4)
	default:
		w.relay.allowed.Store(12)
	}
}

// cuts returns the number so far. A world with no relay has none.
func (r *relay) cuts() int64 {
	if r == nil {
		return 0
	}
	return r.up.cuts.Load() + r.down.cuts.Load()
}
