package httpapi

import (
	"context"
	"net/http"
	"sync"

	"github.com/statefuld/statefuld/internal/wire"
)

const maxBackgroundRuns = 1024

// work owns what the server is doing: requests, sockets and background runs.
// net/http's own Shutdown knows only of the first.
type work struct {
	draining chan struct{}
	deadline context.Context // ends when the server will wait no longer
	abort    context.CancelCauseFunc
	runs     chan struct{} // has a token for each background run

	mu     sync.Mutex // orders active.Add and the closing of draining
	active sync.WaitGroup
}

func newWork() *work {
	w := &work{draining: make(chan struct{}), runs: make(chan struct{}, maxBackgroundRuns)}
	w.deadline, w.abort = context.WithCancelCause(context.Background())
	return w
}

func (w *work) isDraining() bool {
	select {
	case <-w.draining:
		return true
	default:
		return false
	}
}

// begin admits a piece of work. Its context also ends at the server's deadline.
func (w *work) begin(ctx context.Context) (_ context.Context, end func(), _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isDraining() {
		return nil, nil, wire.ShuttingDown()
	}
	w.active.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(w.deadline, func() { cancel(context.Cause(w.deadline)) })
	return ctx, func() {
		stop()
		cancel(nil)
		w.active.Done()
	}, nil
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

func (w *work) drain(ctx context.Context) error {
	w.mu.Lock()
	if !w.isDraining() {
		close(w.draining)
	}
	w.mu.Unlock()
	inTime := context.AfterFunc(ctx, func() { w.abort(wire.ShuttingDown()) })
	w.active.Wait()
	if inTime() {
		return nil
	}
	return ctx.Err()
}
