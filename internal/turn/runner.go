// Package turn runs one turn, the same for both transports: it rebuilds the context,
// runs steps until the response is whole, and holds the terminal event until that is saved.
//
// turn.go has the whole course of a turn, so start there. prepare.go reads the request, steps.go is
// the loop, and failure.go has the other ways in which a turn can end. A script chooses the steps:
// fitter.go for an ordinary answer, hoster.go for one with tools that statefuld runs, and
// compact.go for a summary. output.go is the client's stream, and steer.go starts a steered response's successor.
package turn

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/prefix"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/trace"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// Runner runs turns. Set all of its exported fields; it is then safe for concurrent use.
type Runner struct {
	Store     *state.Store
	Upstream  Upstream
	Team      *team.Team
	Metrics   *report.Metrics
	Recent    *report.Recent  // may be nil
	Recorder  *trace.Recorder // nil unless turns are traced
	Logger    *slog.Logger
	Keepalive time.Duration
	MaxSize   int64        // of a rebuilt context, and of a response's output
	Advise    wire.Advisor // may be nil
	Hosts     []tools.Host // They run tools for the models whose providers cannot. There may be none.
	OnUsage   func(Usage)  // may be nil

	// Draining, if set, is closed when the server begins to stop. No turn waits for a budget after that.
	Draining <-chan struct{}

	// LogRefusals logs even the messages that may quote a request.
	LogRefusals bool

	threads  codex.Threads
	windows  windowMemory
	prefixes prefix.Memory
}

// Usage is what one turn has used.
type Usage struct {
	Thread string // the client's own id for it, if it gave one
	Model  string // as the client named it
	Failed bool
	Rows   []ledger.Row // one for each model that was called; a prewarm has one with no model
}

// Upstream is what a turn needs of an [upstream.Client].
type Upstream interface {
	Ask(context.Context, upstream.Request, upstream.Output) (upstream.Answer, error)
	FirstRecipient(upstream.Request) upstream.Recipient
	CountTokens(context.Context, upstream.Request) (int, error)
	Scrub(message string) string
}

// Caller is who sent a request, and what came with it. The turns of a socket share one.
type Caller struct {
	Key         string // the client's, which Header may lack; a trace must leave it out
	Tenant      string
	KeyName     string             // for the team's rules, the log and the metrics; empty if the key has none
	Header      http.Header        // the client's
	RequestName report.RequestName // for the log
}

// Call is a client's request for a turn.
type Call struct {
	Caller

	Body     []byte
	Received int64 // its size on the wire
	Compact  bool  // it came to /responses/compact

	Socket *Socket // nil over HTTP
	Lane   string

	// Drained is set if the request came to a server that is draining, and is
	// closed when that is over. Such a turn calls no model.
	Drained <-chan struct{}

	// Detach runs a background turn in a goroutine that the server waits for,
	// under a context that ends when it will wait no longer. It may refuse.
	Detach func(run func(context.Context)) error

	// NoteLimits, if set, is given the rate-limit headers of each call to an upstream, which may be nil.
	NoteLimits func(http.Header)

	// Send delivers events. Over HTTP it is never called concurrently, or after Run has returned.
	// On a socket it also answers the steers that name the response later.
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
	if call.Socket != nil {
		t.runSuccessors(ctx)
	}
	if err == nil && reply != nil && t.request.Background && t.streaming {
		// The turn now belongs to another goroutine, and this request follows its log like any other.
		return nil, t.tenant().Follow(ctx, reply, -1, call.Send)
	}
	return reply, err
}

// Refuse ends a turn for whose request the server had no room. The call's Body is
// empty, or has only the request's short fields. An error is for the client, as in Run.
func (r *Runner) Refuse(call Call, reason error) error {
	fields := rawjson.Value(call.Body).Object()
	t := r.newTurn(call)
	t.request = &wire.Request{Parent: fields.Get("previous_response_id").Str(), Generate: fields.Get("generate").Kind() != 'f', Fields: fields}
	t.choosePolicy()
	e := wire.AsError(reason)
	if t.policy.ChoosesDelays() {
		e.RetryAfter = 0
	}
	return t.survive(func() error { return t.refuse(e) })
}
