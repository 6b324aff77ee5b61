package turn

import (
	"context"
	"sync"

	"github.com/statefuld/statefuld/state"
)

// Socket is what the turns of one WebSocket share. It is safe for concurrent use.
type Socket struct {
	session *state.Session
	targets targets

	mu      sync.Mutex
	running map[string]context.CancelCauseFunc // by response id
}

// NewSocket returns a Socket, to be closed after its last turn.
func (r *Runner) NewSocket() *Socket {
	return &Socket{session: r.Store.NewSession(), running: map[string]context.CancelCauseFunc{}}
}

// CloseSocket releases a Socket.
func (r *Runner) CloseSocket(s *Socket) {
	s.session.Close()
}

// Interrupt ends a running response with the items that it has finished. An
// interrupt that comes too late does nothing.
func (s *Socket) Interrupt(responseID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.running[responseID]; cancel != nil {
		cancel(errInterrupted)
	}
}

func (s *Socket) register(ctx context.Context, responseID string) (_ context.Context, unregister func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[responseID] = cancel
	return ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, responseID)
		cancel(nil)
	}
}
