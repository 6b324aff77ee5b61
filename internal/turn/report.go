package turn

import (
	"cmp"
	"slices"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/prefix"
	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/wire"
)

// facts are gathered on the way for the report, and nothing else reads them.
type facts struct {
	loadTime, saveTime time.Duration
	upstreamFailure    *failure.Upstream // set if that is what ended the turn
	incompleteReason   string
	missingParent      string
	prefix             *prefix.Watch
	repairs, adapted   []string
}

func (t *turn) report(outcome string, failed *wire.Error) *report.Turn {
	r := &report.Turn{
		Ended: time.Now(), RequestName: t.call.RequestName, Tenant: t.call.Tenant, KeyName: t.call.KeyName, Transport: "http", Items: len(t.context),
		Outcome: outcome, Failure: failed, Took: time.Since(t.began),
		Incremental: t.request.Parent != "" || t.request.Conversation != "", Prewarm: t.isPrewarm(),
		BytesIn: t.call.Received, LoadTime: t.facts.loadTime, SaveTime: t.facts.saveTime, Usage: t.usage(), Searches: t.tally.searches,
		IncompleteReason: t.withoutKeys(t.facts.incompleteReason), MissingParent: t.withoutKeys(t.facts.missingParent),
	}
	r.AskedModel = t.askedModel()
	r.Model, r.Thread, r.Cause = t.askedModel(), t.threadName(), t.causeOf(outcome, failed)
	if t.call.Socket != nil {
		r.Transport = "websocket"
	}
	if t.draft != nil {
		r.ID = t.id.Short()
	}
	if t.draft != nil && r.Incremental {
		r.FromCache = new(t.draft.Cached())
	}
	t.reportCalls(r)
	return r
}

// reportCalls adds the turn's calls to its report.
func (t *turn) reportCalls(r *report.Turn) {
	r.Calls, r.PrefixChanged = t.calls, t.facts.prefix.Changed()
	for _, call := range t.calls {
		r.Model, r.Upstream = call.Model, call.Upstream
	}
	if last := len(r.Calls) - 1; t.facts.upstreamFailure != nil && last > 0 && r.Calls[last].Model != r.Calls[0].Model {
		// The client hears of the model that it asked for, but the report names the last one.
		r.Cause = r.Cause.At(r.Calls[last].Cause)
	}
	r.Repairs, r.Adapted = distinct(t.facts.repairs), distinct(t.facts.adapted)
}

// askedModel returns the model that the client named, even in a request that was refused.
func (t *turn) askedModel() string { return t.request.Fields.Get("model").Str() }

// threadName returns a name that the turns of one thread share.
func (t *turn) threadName() string {
	if t.policy.Thread != "" {
		return t.policy.Thread
	}
	return cmp.Or(wire.HideIDs(t.request.Conversation), t.id.ShortTree())
}

func (t *turn) causeOf(outcome string, failed *wire.Error) *report.Cause {
	switch {
	case failed == nil || outcome == wire.Cancelled:
		return nil
	case t.facts.upstreamFailure != nil:
		return report.NewCause(t.facts.upstreamFailure, t.withoutKeys)
	}
	return report.NewCause(failed, t.withoutKeys)
}

// withoutKeys removes the caller's key and those of the upstreams from a text.
func (t *turn) withoutKeys(text string) string {
	return t.Upstream.Scrub(report.WithoutKey(t.call.Header, text))
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
