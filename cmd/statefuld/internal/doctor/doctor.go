// Package doctor tries a model endpoint, and says what it really does.
//
// An endpoint that ignores something still answers 200. So a check plants a word
// that cannot be guessed, asks for it back, and compares input tokens (recall.go).
// greet.go finds the API that it speaks (api.go). state.go, items.go and window.go
// have the checks; endpoint.go, http.go and socket.go make the calls. setup.go then picks the
// command to advise (advice.go), by making calls as statefuld would (trial.go): a tool loop
// (loop.go), and Codex's requests (forms.go).
//
// models.go does a smaller job: it makes one call to each model of a config file.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/statefuld/statefuld/internal/baseurl"
)

// MaxCalls is the most model calls that a run makes. A request that is refused
// and then sent in an adapted form counts once.
const MaxCalls = checkCalls + greetingCalls + windowCalls + setupCalls

const (
	checkCalls  = 28
	windowCalls = 3
	// Each translated API is greeted, and all but one may then be asked to think.
	// The one that the URL names may be greeted twice.
	greetingCalls = 2 * len(translatedAPIs)
	// The loop takes three more calls on the Responses API, and one on the others. At worst both Responses set-ups and the
	// advised one play it there, it is played once over Chat for comparison, and two set-ups play the forms.
	setupCalls = 3*(loopSteps+3) + (loopSteps+1)*(len(translatedAPIs)+1) + 2*len(forms)
)

// ErrKey is wrapped by the error for an endpoint that refuses the key.
var ErrKey = errors.New("the endpoint refused the key")

// Options say what to try.
type Options struct {
	URL, Model string
	Key        string      // none is sent if it is empty
	Header     http.Header // added to every request

	// Progress is told of each model call before it is made, counting from 1.
	Progress func(call int)
}

// A doctor is one run: its endpoint, and what it has learnt so far.
type doctor struct {
	*endpoint
	report Report

	named     *api       // the translated API whose route the URL ends in, if that route exists
	greetings []greeting // over the translated APIs, best first; nil until they are needed

	baseline         int     // input tokens of the question alone; 0 if they are not reported
	guessesHistory   bool    // the endpoint remembers requests that were never chained
	refusesReasoning bool    // it refuses its own reasoning items back
	firstReasoned    *answer // the first answer, if that had a reasoning item
	chatLoop         *loop   // nil until it is needed
	ownProfile       string  // that of a server which has no host to be known by, or ""
}

// Run makes the checks, and deletes what they stored. An error is one line that
// says why they could not be run.
func Run(ctx context.Context, o Options) (*Report, error) {
	e, err := newEndpoint(o)
	if err != nil {
		return nil, err
	}
	defer e.close()
	d := &doctor{endpoint: e, report: Report{URL: baseurl.Redacted(e.base), Model: o.Model}, named: namedAPI(o.URL)}
	d.report.IsStatefuld = e.isStatefuld(ctx)
	if err := d.greet(ctx); err != nil {
		if d.report.IsStatefuld {
			return nil, fmt.Errorf("this is a statefuld already, so there is nothing to set up, but a call through it failed: %w", err)
		}
		return nil, err
	}
	if d.isOllama(ctx) {
		d.ownProfile = ollamaProfile
	}
	d.examine(ctx)
	d.report.LongContext = d.window(ctx)
	d.advise(ctx)
	d.report.NotDeleted = d.cleanUp(context.WithoutCancel(ctx))
	if ctx.Err() != nil {
		return nil, fmt.Errorf("stopped before the checks were done; stored objects left behind: %d", len(d.report.NotDeleted))
	}
	d.report.conclude(e)
	return &d.report, nil
}

// examine runs the checks in an order in which each can build on the last.
func (d *doctor) examine(ctx context.Context) {
	r := &d.report
	r.set(reasoningRow, d.reasoning(ctx))
	r.set(replayRow, d.replay(ctx))
	if d.api.isTranslated() {
		d.tools(ctx, false)
		lack := no("it has no Responses API")
		if d.named != nil {
			lack = d.notTried()
		}
		for _, row := range []row{parentRow, transportsRow, socketRow, socketStateRow, conversationsRow, compactionRow} {
			r.set(row, lack)
		}
		r.set(dialectRow, all(d.unknownField(ctx), no("Codex's dialect: Codex does not speak %s", d.api.title)))
		return
	}
	overHTTP := d.parent(ctx)
	d.tools(ctx, overHTTP.Verdict != No)
	onSocket := d.sockets(ctx)
	r.set(parentRow, overHTTP)
	if overHTTP.Verdict != Yes && onSocket.Verdict == Yes {
		r.set(parentRow, onSocket.about("on a WebSocket"))
	}
	r.set(transportsRow, all(overHTTP.brief("HTTP"), onSocket.brief("WebSocket")))
	r.set(conversationsRow, d.conversation(ctx))
	r.set(compactionRow, d.compaction(ctx))
	r.set(dialectRow, all(d.unknownField(ctx), d.dialect(ctx)))
}
