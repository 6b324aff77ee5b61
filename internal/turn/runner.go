// Package turn runs one turn, the same for both transports: it rebuilds the
// context, calls the upstream, repairs the answer, and holds the terminal event
// until the response is saved. Start at turn.go.
package turn

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/budget"
	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/metrics"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// Runner runs turns. Set all of its exported fields; it is then safe for concurrent use.
type Runner struct {
	Store     *state.Store
	Upstream  *upstream.Client
	Team      *team.Team
	Metrics   *metrics.Set
	Recent    *report.Recent // may be nil
	Logger    *slog.Logger
	Keepalive time.Duration
	MaxSize   int64        // of a rebuilt context, and of a response's output
	Advise    wire.Advisor // may be nil

	// LogRefusals logs even the messages that may quote a request.
	LogRefusals bool

	// Detach runs a background turn in a goroutine that the server waits for,
	// under a context that ends when it will wait no longer. It may refuse.
	Detach func(run func(context.Context)) error

	threads  codex.Threads
	cuts     window.Cuts
	counts   window.Memo[int] // the tokens of the call that answered in each response
	searches window.Memo[window.Searched]
}

// Call is a client's request for a turn.
type Call struct {
	Tenant  string
	KeyName string       // for the log and the metrics; empty if the key has none
	Header  http.Header  // the client's
	Trace   report.Trace // for the log

	Body     []byte
	Received int64         // its size on the wire
	Claim    *budget.Claim // what Body holds of the server's budget; a background turn needs it
	Compact  bool          // it came to /responses/compact

	Socket *Socket // nil over HTTP
	Lane   string

	// Drained is set if the request came to a server that is draining, and is
	// closed when that is over. Such a turn calls no model.
	Drained <-chan struct{}

	// Send delivers events. It is never called concurrently, or after Run has returned.
	Send func(events [][]byte) error
	// CannotStream, if set, is why Send would not work. It refuses a request for a stream.
	CannotStream error
}

// Run runs a turn. If the request asks for a stream, the answer goes to Send;
// otherwise it is returned. An error is for the client, in place of either.
func (r *Runner) Run(ctx context.Context, call Call) (reply rawjson.Value, err error) {
	t := r.newTurn(call)
	err = t.survive(func() (err error) {
		reply, err = t.run(ctx)
		return err
	})
	if err == nil && reply != nil && t.request.Background && t.streaming {
		// The turn now belongs to another goroutine, and this request follows its log like any other.
		return nil, t.tenant().Follow(ctx, reply, -1, call.Send)
	}
	return reply, err
}

func (t *turn) run(ctx context.Context) (rawjson.Value, error) {
	if err := t.catch(func() error { return t.prepare(ctx) }); err != nil {
		return nil, t.refuse(err)
	}
	if err := t.admit(ctx); err != nil {
		return nil, t.refuse(err)
	}
	if t.request.Background {
		return t.runInBackground()
	}
	if t.call.Socket != nil {
		var unregister func()
		ctx, unregister = t.call.Socket.register(ctx, t.draft.ID())
		defer unregister()
	}
	return t.answer(ctx)
}

func (r *Runner) newTurn(call Call) *turn {
	return &turn{Runner: r, call: call, member: r.Team.Member(call.Tenant, call.KeyName), began: time.Now()}
}

// Refuse ends a turn for whose request the server had no room. The call's Body is
// empty, or has only the request's short fields. An error is for the client, as in Run.
func (r *Runner) Refuse(call Call, reason error) error {
	fields := rawjson.Value(call.Body).Object()
	t := r.newTurn(call)
	t.streaming = call.Socket != nil
	t.request = &wire.Request{Parent: fields.Get("previous_response_id").Str(), Generate: fields.Get("generate").Kind() != 'f', Fields: fields}
	e := wire.AsError(reason)
	if t.isCodexStream() {
		e.RetryAfter = 0 // Codex has few retries, so it gets the waits that grow, and not this short one.
	}
	return t.survive(func() error { return t.refuse(e) })
}

// Detach is the Runner's, and also keeps the request's claim on the budget for as
// long as the background turn holds the request.
func (t *turn) Detach(run func(context.Context)) error {
	claim := t.call.Claim
	claim.Retain()
	err := t.Runner.Detach(func(ctx context.Context) {
		defer claim.Release()
		run(ctx)
	})
	if err != nil {
		claim.Release()
	}
	return err
}

// Socket is what the turns of one WebSocket share. It is safe for concurrent use.
type Socket struct {
	session *state.Session

	mu      sync.Mutex
	running map[string]context.CancelCauseFunc // by response id
}

// NewSocket returns a Socket, to be closed after its last turn.
func (r *Runner) NewSocket() *Socket {
	r.Metrics.OpenSockets.Inc()
	return &Socket{session: r.Store.NewSession(), running: map[string]context.CancelCauseFunc{}}
}

// CloseSocket releases a Socket.
func (r *Runner) CloseSocket(s *Socket) {
	s.session.Close()
	r.Metrics.OpenSockets.Dec()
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
