package upstream

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/codex"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/trace"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// Call tells of one call to an upstream. An answer may take several.
type Call struct {
	// Route and Provider are the model and the upstream that were called, by their names in the
	// [Routes]. Model is Route too, unless the far side of a link has chosen another.
	Model, Route, Provider string
	IsFallback             bool        // the model stands in for the one that was asked for, here or at the far side of a link
	Context                []wire.Item // what the model was to read
	Sent                   int64       // the bytes of the request, if the upstream accepted or refused it
	UntilStatus            time.Duration
	RateLimits             http.Header // the reply's, if they are about the client's own account

	// These are set once the upstream has accepted the call.
	Accepted  bool
	Adapted   []string // the adaptations that changed the request
	Functions int      // how many the request offered, if it was lowered
	BadImages int      // how many images bad_image left out after a refusal
	Dropped   []string // the fields, and the types of tool and item, that it lost and that matter

	// These are set once the call has ended.
	Err       error       // why it brought no whole answer
	Usage     *wire.Usage // nil if the upstream reported none
	TextBytes int         // of all the output that arrived
	Repairs   []string
	UntilEnd  time.Duration // 0 if it was not accepted
	Tap       *trace.Tap    // what was sent and heard, secrets included; nil unless the request is Tapped
}

// A call is one call on its way.
type call struct {
	*modelAttempts
	out      Output
	demanded *demands

	told    Call
	relayed endpoint.Relayed
	result  delta.StepResult
	isShown bool // the client has seen some of it, so no other call can take its place
}

// make sends the request, and writes the answer. A failure leaves the response open.
func (c *call) make(ctx context.Context) (err error) {
	began := time.Now()
	c.told = Call{Model: c.route.Name, Route: c.route.Name, Provider: c.provider.Name, IsFallback: c.route != c.plan.asked, Context: c.context}
	if c.plan.Tapped {
		c.told.Tap = trace.NewTap()
	}
	defer func() { c.end(began, err) }()
	if c.unsendable == nil {
		c.demanded, c.unsendable = c.demands()
	}
	if c.unsendable != nil {
		return c.unsendable
	}
	heads, err := c.nextHeads(ctx)
	if err != nil {
		return err
	}
	heads.Tap = c.told.Tap
	answer, err := c.send(ctx, heads)
	settleFarMisfit(err)
	c.told.UntilStatus, c.told.RateLimits, c.accepted = time.Since(began), heads.RateLimits, err == nil
	if !c.keys.mayMend(upstreamFailure(err)) { // One key's failure is not yet the provider's.
		c.provider.observe(c.scope.Tenant, err)
	}
	if err != nil {
		return c.refused(err)
	}
	defer answer.Close()
	c.accept(answer)
	err = c.write(answer)
	settleFarMisfit(err)
	if link, isLink := answer.(endpoint.Relay); isLink {
		c.relayed = link.Relayed()
	}
	if f := upstreamFailure(err); f != nil {
		f.RequestID = cmp.Or(heads.RequestID, f.RequestID)
	}
	return c.withoutToolSecrets(err)
}

// refused takes the error of a call that the upstream did not accept.
func (c *call) refused(err error) error {
	if f := upstreamFailure(err); f != nil {
		c.told.Sent = f.Sent // A link sends less than the body, and counts for itself.
		if f.Status != 0 && !c.provider.kind.KeepsState {
			c.told.Sent = c.encoded.Body.Len()
		}
	}
	if !c.keys.mayMend(upstreamFailure(err)) { // A token that has only expired is no mistake of the operator's.
		err = c.provider.explain(err)
	}
	return c.withoutToolSecrets(err)
}

// accept notes all that follows from the upstream's having taken the request.
func (c *call) accept(answer endpoint.Answer) {
	c.provider.hasWorked.Store(true)
	c.provider.cooldowns.end(c.scope.Model, c.scope.Tenant)
	c.provider.logDropped(c.encoded.Dropped)
	c.remember()
	c.rememberKey()
	c.tellAcceptance(answer)
}

// followFarSide tells of the acceptance again, if the far side of a link has since gone on to another call.
func (c *call) followFarSide(answer endpoint.Answer) {
	if link, isLink := answer.(endpoint.Relay); isLink && link.Relayed().Revision != c.relayed.Revision {
		c.tellAcceptance(answer)
	}
}

func (c *call) tellAcceptance(answer endpoint.Answer) {
	if link, isLink := answer.(endpoint.Relay); isLink {
		c.relayed = link.Relayed()
		c.told.Model, c.told.Sent = cmp.Or(c.relayed.Model, c.route.Name), c.relayed.Sent
	} else {
		c.told.Sent = c.encoded.Body.Len()
	}
	c.told.Accepted, c.told.IsFallback = true, c.route != c.plan.asked || c.relayed.IsFallback
	c.told.Adapted = append(c.encoded.Adapted.Names(), c.relayed.Adapted...)
	if c.told.BadImages = c.relayed.BadImages; c.encoded.Adapted.Has(adapt.BadImage) {
		c.told.BadImages = c.search.Set().BadImagesIn(c.context)
	}
	if c.encoded.Tools != nil {
		c.told.Functions = c.encoded.Tools.Len()
	}
	c.told.Dropped = c.encoded.Dropped.With(c.relayed.Dropped...)
	if c.plan.OnAccept != nil {
		c.plan.OnAccept(c.told)
	}
}

// write passes an answer to a new step of the response. If the answer fails, the step
// is discarded, unless the client has seen some of it.
func (c *call) write(answer endpoint.Answer) (err error) {
	out := c.out
	if out == nil {
		out = unsent{delta.NewWriter(delta.Options{Silent: true, MaxOutput: c.provider.endpoint.MaxEventSize, WholeCalls: c.plan.Needs.MendedCalls})}
	}
	var step *delta.Step
	defer func() {
		// This writes no event, so nothing can fail to be delivered.
		_ = out.Write(func(*delta.Writer) {
			c.result = step.Result()
			if f := c.result.Failure; err == nil && f != nil {
				err = f.Scrubbed(c.provider.endpoint.Scrub)
			}
			c.isShown = err == nil || hasRunTools(answer) || !step.Discard()
		})
	}()
	options := c.stepOptions(func(repairs repair.Set) { step.Note(repairs) })
	err = out.Write(func(w *delta.Writer) {
		step = w.Step(options)
		w.Start()
	})
	isDone := false
	pass := func(*delta.Writer) {
		answer.Write(step)
		isDone = step.Done()
	}
	for err == nil && !isDone {
		if err = answer.Wait(); err == nil {
			c.followFarSide(answer)
			err = out.Write(pass)
		}
	}
	if err == nil && options.Withhold != delta.WithholdNothing {
		return c.release(step, out)
	}
	return err
}

func hasRunTools(answer endpoint.Answer) bool {
	link, isLink := answer.(endpoint.Relay)
	return isLink && link.Relayed().HasRunTools
}

func (c *call) stepOptions(note func(repair.Set)) delta.StepOptions {
	options := delta.StepOptions{
		Raise: c.encoded.RestoringNames(c.raiser(note)), RaisesArguments: c.encoded.Renamed != nil,
		Tools: c.menu(), Origin: c.originMark(), Inspect: c.mcpScrubber(),
		Withhold: c.withholding(), JustStops: c.provider.endings.justStops(),
		HasTools: len(c.plan.Fields.Get("tools")) > len("[]") || c.encoded.Tools != nil && c.encoded.Tools.Len() > 0,
	}
	if offer := c.offer(); offer != nil {
		options.Takes, options.Annotate = offer.Takes, offer.Annotate
	}
	return options
}

// end tells the caller how the call went.
func (c *call) end(began time.Time, err error) {
	c.told.Err, c.told.Usage = err, c.result.Outcome.Usage
	c.told.TextBytes, c.told.Repairs = c.result.TextBytes, c.result.Repairs.Names()
	if f := upstreamFailure(err); f != nil {
		c.told.Usage = cmp.Or(c.told.Usage, f.Usage)
	}
	if c.unsendable == nil {
		c.provider.condition.noteEnd(err)
	}
	if c.told.Accepted {
		c.provider.endings.note(c.result)
		c.told.UntilEnd = time.Since(began)
	}
	if c.told.Tap != nil {
		c.fillTap(err)
	}
	if c.plan.OnEnd != nil {
		c.plan.OnEnd(c.told)
	}
}

// unsent is the output of an answer that no client reads.
type unsent struct{ writer *delta.Writer }

func (u unsent) Write(write func(*delta.Writer)) error {
	write(u.writer)
	return nil
}

// menu returns the tools that the answer may call in its text. A link's far side sees to such calls itself.
func (c *call) menu() *tools.Menu {
	if c.provider.kind.KeepsState || c.plan.Needs.Summary {
		return nil
	}
	return &tools.Menu{Gather: c.encoded.Offered, Choice: c.fields().Get("tool_choice").Or(nil), Native: c.encoded.Tools == nil}
}

// raiser returns the function that turns a function call of the answer into the call of the
// tool that the client offered. For Codex it also mends a call that Codex would refuse.
func (c *call) raiser(note func(repair.Set)) func(call []byte) []byte {
	if c.plan.Needs.MendedCalls && !c.provider.kind.KeepsState {
		mender := codex.NewMender(c.encoded.Offered, note)
		return func(call []byte) []byte { return mender.Mend(call) }
	}
	return func(call []byte) []byte { return c.encoded.Tools.Raise(call) }
}
