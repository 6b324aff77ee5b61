package turn

import (
	"context"
	"slices"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// A fitter is the script of an ordinary turn. It asks for the answer, and makes the context
// shorter, in the ways that the request allows, until a model takes it. It does the work of the
// fields truncation and context_management for the models that cannot. Package window chooses what goes.
type fitter struct {
	*prompt
	first upstream.Recipient // the model that is likely to answer; known only if the request allows summaries

	keeps      []window.Keep // the summaries that an overflow can still lead to, the gentlest first
	compaction *window.Compaction
	summarizer *summarizer // set, with compaction, while a summary is being written
	// lastInput is set by the first summary or result. A summary may leave an old message last, whose image is then not a new one.
	lastInput rawjson.Value

	// A model and its fallbacks have different windows, so each has its own cut, which only its own refusals move.
	cuts map[string]*window.Truncation
}

var allKeeps = []window.Keep{window.KeepStep, window.KeepMessage}

func newFitter(p *prompt, first upstream.Recipient) *fitter {
	return &fitter{prompt: p, first: first, keeps: allKeeps}
}

func (f *fitter) next(ctx context.Context, last *reply) (step, error) {
	switch {
	case last == nil && f.planAtThreshold(ctx):
		return f.summarize(nil)
	case last == nil:
		return step{question: f.question()}, nil
	case f.summarizer != nil:
		return f.summarize(last)
	case last.Overflow != nil:
		return f.shorten(last)
	case last.err == nil:
		f.remember(last)
	}
	return step{}, last.err
}

// extend adds the turn's own output to what the model reads, just as the next turn will have it.
// The longer context is fitted anew.
func (f *fitter) extend(output []wire.Item) {
	if len(output) == 0 {
		return
	}
	if n := len(f.visible); n > 0 {
		f.lastInput = f.lastInput.Or(f.visible[n-1].JSON)
	}
	f.context, f.visible = slices.Concat(f.context, output), slices.Concat(f.visible, output)
	f.keeps, f.cuts = allKeeps, nil
}

// question asks for the answer.
func (f *fitter) question() *question {
	return &question{fields: f.fields, context: f.visible, contextFor: f.cutFor, lastInput: f.lastInput, canShorten: f.truncates || f.compacts}
}

// cutFor returns what a model reads, less the steps that it is known to have no room for.
func (f *fitter) cutFor(to upstream.Recipient) []wire.Item {
	if f.cuts[to.Model] != nil || f.mayCut(to) && !f.prefersSummary(to) {
		return f.cutOf(to).Items()
	}
	return f.contextFor(to)
}

func (f *fitter) mayCut(to upstream.Recipient) bool { return f.truncates && to.LacksTruncation }

// prefersSummary reports whether a model's overflow leads to a summary, which loses less than a cut.
// But a summary stays in the thread, so a fallback that can be given a cut gets that.
func (f *fitter) prefersSummary(to upstream.Recipient) bool {
	return f.compacts && to.LacksCompaction && len(f.keeps) > 0 && (!to.IsFallback || !f.mayCut(to))
}

func (f *fitter) cutOf(to upstream.Recipient) *window.Truncation {
	if f.cuts[to.Model] == nil {
		if f.cuts == nil {
			f.cuts = map[string]*window.Truncation{}
		}
		f.cuts[to.Model] = window.Truncate(&f.memory.cuts, window.Request{
			Tenant: f.tenant, Model: to.Model,
			FieldTokens: window.EstimateText(f.fields.Raw()), AnswerTokens: f.fields.Get("max_output_tokens").Count(),
		}, f.visible)
	}
	return f.cuts[to.Model]
}

// shorten takes the refusal of a context for its size.
func (f *fitter) shorten(refused *reply) (step, error) {
	to := refused.From
	for f.prefersSummary(to) {
		f.compaction, f.keeps = window.PlanCompaction(f.visible, f.keeps[0]), f.keeps[1:]
		if f.compaction != nil {
			return f.summarize(nil)
		}
	}
	if !f.mayCut(to) {
		return step{}, refused.err
	}
	// If the model was sent everything, the cut that an earlier turn needed may be enough.
	isUntried := f.cuts[to.Model] == nil && len(f.cutOf(to).Items()) < len(f.visible)
	if !isUntried && !f.cutOf(to).CutDeeper(refused.Overflow.Excess()) {
		return step{}, cannotFit(*refused.Overflow)
	}
	return step{question: f.question()}, nil
}

// cannotFit rewords the refusal of a context from which nothing more can be left out.
func cannotFit(refusal failure.Upstream) *failure.Upstream {
	refusal.Kind = failure.Overflow
	refusal.Message = "Truncation cannot make this request fit the model's context window: the latest message or tool step is too large by itself, " +
		"with only the system text, the tools and the room for the answer beside it. The upstream said: " + refusal.Message
	return &refusal
}

// planAtThreshold plans a summary if the context has reached compact_threshold, and reports whether it has.
func (f *fitter) planAtThreshold(ctx context.Context) bool {
	if f.compactAt == 0 || !f.first.LacksCompaction {
		return false
	}
	fields := f.fields.Raw()
	tokens := window.Tokens(fields, f.visible, func(id wire.ID) int { return f.countOf(ctx, id) })
	if tokens < f.compactAt {
		return false
	}
	f.compaction = window.PlanCompaction(f.visible, window.KeepStep)
	return f.compaction != nil && f.compaction.IsWorthwhile(tokens, window.EstimateText(fields)+window.Estimate(f.visible...))
}

// summarize starts the planned summary, or goes on with it. Once it is whole, it takes the place
// of the old part of what the model reads. The stored context stays whole.
func (f *fitter) summarize(last *reply) (step, error) {
	if last == nil {
		f.summarizer = f.newSummarizer(f.compaction.Old)
	}
	q, err := f.summarizer.next(last)
	if q != nil || err != nil {
		return step{question: q}, err
	}
	spent := 0
	if last != nil {
		spent = last.tokensSpent
	}
	item := f.compaction.Item(f.context, f.summarizer.summary, spent)
	f.summarizer, f.cuts, f.lastInput = nil, nil, f.lastInput.Or(f.visible[len(f.visible)-1].JSON)
	// This turn reads the item just as the next one will, so the two share a prefix.
	f.context = append(slices.Clip(f.context), wire.Item{JSON: item})
	f.visible, err = window.Visible(f.context)
	return step{items: []rawjson.Value{item}, question: f.question()}, err
}

// remember keeps what the turns that continue this one can use.
func (f *fitter) remember(answered *reply) {
	if cut := f.cuts[answered.From.Model]; cut != nil {
		cut.Remember()
	}
	if usage := answered.Outcome.Usage; f.compacts && usage != nil {
		f.memory.counts.Keep(f.tenant, f.id, usage.TotalTokens)
	}
}
