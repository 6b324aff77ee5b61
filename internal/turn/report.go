package turn

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/statefuld/statefuld/internal/metrics"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// A report is all that is told of a turn once it is over. The log and the
// metrics both read it, so they cannot disagree. It holds no content and no key.
type report struct {
	id, keyName string // either may be empty
	transport   string // "http" or "websocket"
	incremental bool   // the client named a parent or a conversation
	prewarm     bool
	items       int // in the context

	outcome string      // the response's status, or "refused"
	failure *wire.Error // nil if there was none
	took    time.Duration

	bytesIn            int64
	fromCache          *bool // whether the context was in memory; nil if none was loaded
	loadTime, saveTime time.Duration

	// These cover all of the turn's attempts, the failed ones too.
	target   upstream.Target // of the last attempt
	attempts []attempt
	bytesOut int64
	usage    *wire.Usage // nil if no attempt reported any
	repairs  []string
	adapted  []string
}

func (t *turn) report(outcome string, failed *wire.Error) *report {
	r := &report{
		keyName: t.call.KeyName, transport: "http", items: len(t.context),
		outcome: outcome, failure: failed, took: time.Since(t.began),
		bytesIn: t.call.Received, loadTime: t.loadTime, saveTime: t.saveTime, attempts: t.attempts, usage: t.usage(),
	}
	if t.call.Socket != nil {
		r.transport = "websocket"
	}
	if t.request != nil {
		r.incremental = t.request.Parent != "" || t.request.Conversation != ""
		r.prewarm = !t.request.Generate
	}
	if t.draft != nil {
		r.id = t.draft.ID()
	}
	if t.draft != nil && r.incremental {
		r.fromCache = new(t.draft.Cached())
	}
	for _, a := range t.attempts {
		r.target = a.target
		r.bytesOut += a.sent
		r.repairs = append(r.repairs, a.repairs...)
		r.adapted = append(r.adapted, a.adapted...)
	}
	r.repairs, r.adapted = distinct(r.repairs), distinct(r.adapted)
	return r
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *report) mode() string {
	if r.incremental {
		return "incremental"
	}
	return "full"
}

// log writes the turn's one line.
func (r *report) log(logger *slog.Logger) {
	level, attrs := slog.LevelInfo, []slog.Attr{
		slog.String("transport", r.transport), slog.String("mode", r.mode()), slog.String("outcome", r.outcome),
		slog.Int64("bytes_in", r.bytesIn), slog.Int64("bytes_out", r.bytesOut), slog.Int("items", r.items),
		slog.String("repairs", strings.Join(r.repairs, ",")), slog.Duration("took", r.took.Round(10*time.Microsecond)),
	}
	if r.target.Provider != "" {
		const maxName = 100 // A default upstream takes any name that a client sends.
		attrs = append(attrs, slog.String("model", fmt.Sprintf("%.*s", maxName, r.target.Model)), slog.String("upstream", r.target.Provider))
	}
	if len(r.adapted) > 0 {
		attrs = append(attrs, slog.String("adapted", strings.Join(r.adapted, ",")))
	}
	if r.prewarm {
		attrs = append(attrs, slog.Bool("prewarm", true))
	}
	if r.id != "" {
		attrs = append(attrs, slog.String("id", r.id))
	}
	if r.keyName != "" {
		attrs = append(attrs, slog.String("key", r.keyName))
	}
	if r.failure != nil && r.outcome != wire.Cancelled {
		level = slog.LevelWarn
		attrs = append(attrs, slog.Int("status", r.failure.Status), slog.String("code", r.failure.Code))
		if cause := wire.CauseOf(r.failure); cause != "" {
			attrs = append(attrs, slog.String("cause", cause))
		}
	}
	logger.LogAttrs(context.Background(), level, "turn", attrs...)
}

// count adds the turn to the metrics.
func (r *report) count(m *metrics.Set) {
	m.Turns.WithLabelValues(r.transport, r.mode(), r.outcome).Inc()
	m.UpstreamSent.Add(float64(r.bytesOut))
	for _, repair := range r.repairs {
		m.Repairs.WithLabelValues(repair).Inc()
	}
	for _, adaptation := range r.adapted {
		m.Adaptations.WithLabelValues(adaptation).Inc()
	}
	if r.fromCache != nil {
		m.ContextLoads.WithLabelValues(map[bool]string{true: "hit", false: "miss"}[*r.fromCache]).Inc()
	}
	observe(m.Store, "load", r.loadTime)
	observe(m.Store, "save", r.saveTime)
	for _, a := range r.attempts {
		observe(m.Upstream, "status", a.untilStatus)
		observe(m.Upstream, "end", a.untilEnd)
	}
	if u := r.usage; u != nil {
		for kind, n := range map[string]int{
			"input": u.InputTokens, "cached": u.InputDetails.CachedTokens, "output": u.OutputTokens, "reasoning": u.OutputDetails.ReasoningTokens,
		} {
			m.Tokens.WithLabelValues(r.keyName, kind).Add(float64(n))
		}
	}
}

// observe records the time of a step, unless the turn never came to that step.
func observe(h *prometheus.HistogramVec, step string, took time.Duration) {
	if took > 0 {
		h.WithLabelValues(step).Observe(took.Seconds())
	}
}
