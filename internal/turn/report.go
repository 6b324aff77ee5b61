package turn

import (
	"cmp"
	"slices"
	"time"

	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/wire"
)

func (t *turn) report(outcome string, failed *wire.Error) *report.Turn {
	r := &report.Turn{
		Ended: time.Now(), Tenant: t.call.Tenant, KeyName: t.call.KeyName, Transport: "http", Items: len(t.context),
		Outcome: outcome, Failure: failed, Took: time.Since(t.began),
		BytesIn: t.call.Received, LoadTime: t.loadTime, SaveTime: t.saveTime, Usage: t.usage(),
	}
	if t.call.Socket != nil {
		r.Transport = "websocket"
	}
	if t.request != nil {
		r.Incremental = t.request.Parent != "" || t.request.Conversation != ""
		r.Prewarm = !t.request.Generate
	}
	if t.draft != nil {
		r.ID = t.draft.ID()
	}
	if t.draft != nil && r.Incremental {
		r.FromCache = new(t.draft.Cached())
	}
	for _, a := range t.attempts {
		call := t.reportOf(a)
		r.Calls, r.Model, r.Upstream = append(r.Calls, call), call.Model, call.Upstream
		r.BytesOut += a.sent
		r.Repairs = append(r.Repairs, a.repairs...)
		r.Adapted = append(r.Adapted, a.adapted...)
	}
	r.Repairs, r.Adapted = distinct(r.Repairs), distinct(r.Adapted)
	return r
}

func (t *turn) reportOf(a attempt) report.Call {
	return report.Call{
		Model: cmp.Or(a.target.Model, t.fields.Get("model").Str()), Upstream: a.target.Provider, Accepted: a.untilEnd > 0,
		Usage: a.usage, Estimate: a.estimate, UntilStatus: a.untilStatus, UntilEnd: a.untilEnd,
	}
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
