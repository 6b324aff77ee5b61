package httpapi

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

const maxBackgroundRuns = 1024

// lateGrace is how long the requests that came during a drain may go on once
// the drain has nothing else to wait for.
const lateGrace = time.Second

// work owns what the server is doing: requests, sockets and background runs.
// net/http's own Shutdown knows only of the first.
type work struct {
	*group               // what began before the drain
	late   *group        // what is served during the drain, and does not prolong it
	runs   chan struct{} // has a token for each background run
}

func newWork() *work {
	return &work{group: newGroup(), late: newGroup(), runs: make(chan struct{}, maxBackgroundRuns)}
}

// detach starts a background run.
func (w *work) detach(run func(context.Context)) error {
	ctx, end, err := w.begin(context.Background())
	if err != nil {
		return err
	}
	select {
	case w.runs <- struct{}{}:
	default:
		end()
		return wire.Errorf(http.StatusTooManyRequests, wire.CodeRateLimit, "This replica is at its limit of %d background responses.", maxBackgroundRuns)
	}
	go func() {
		defer end()
		run(ctx)
		<-w.runs
	}()
	return nil
}

// shutdown drains the work that began in time, and then the late work.
func (w *work) shutdown(ctx context.Context) error {
	err := w.drain(ctx)
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), lateGrace)
	defer cancel()
	_ = w.late.drain(grace) // A read that is cut short can be made again, so nothing is lost.
	return err
}

// A group is work that is admitted, waited for and ended together.
type group struct {
	draining chan struct{}   // closed when no more is admitted
	deadline context.Context // ends when the server will wait no longer
	abort    context.CancelCauseFunc

	mu     sync.Mutex // orders active.Add and the closing of draining
	active sync.WaitGroup
}

func newGroup() *group {
	g := &group{draining: make(chan struct{})}
	g.deadline, g.abort = context.WithCancelCause(context.Background())
	return g
}

func (g *group) isDraining() bool {
	select {
	case <-g.draining:
		return true
	default:
		return false
	}
}

// begin admits a piece of work. Its context also ends at the group's deadline.
func (g *group) begin(ctx context.Context) (_ context.Context, end func(), _ error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isDraining() {
		return nil, nil, wire.ShuttingDown()
	}
	g.active.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(g.deadline, func() { cancel(context.Cause(g.deadline)) })
	return ctx, func() {
		stop()
		cancel(nil)
		g.active.Done()
	}, nil
}

// drain admits no more, and waits for the work to end. When ctx ends it aborts
// what is left, waits for that, and returns ctx's error.
func (g *group) drain(ctx context.Context) error {
	g.mu.Lock()
	if !g.isDraining() {
		close(g.draining)
	}
	g.mu.Unlock()
	inTime := context.AfterFunc(ctx, func() { g.abort(wire.ShuttingDown()) })
	g.active.Wait()
	if inTime() {
		return nil
	}
	return ctx.Err()
}
