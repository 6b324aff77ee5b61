package report

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Count adds the turn to the metrics.
func (r *Turn) Count(m *Metrics) {
	m.Turns.WithLabelValues(r.Transport, r.mode(), r.Outcome).Inc()
	if r.Cause != nil {
		m.Failures.WithLabelValues(string(r.Cause.Fault)).Inc()
	}
	m.UpstreamSent.Add(float64(r.BytesAccepted()))
	m.Searches.Add(float64(r.Searches))
	for _, repair := range r.Repairs {
		m.Repairs.WithLabelValues(repair).Inc()
	}
	for _, adaptation := range r.Adapted {
		m.Adaptations.WithLabelValues(adaptation).Inc()
	}
	if r.PrefixChanged != "" {
		m.PrefixChanges.WithLabelValues(r.PrefixChanged).Inc()
	}
	if r.FromCache != nil {
		m.ContextLoads.WithLabelValues(map[bool]string{true: "hit", false: "miss"}[*r.FromCache]).Inc()
	}
	observe(m.Store, "load", r.LoadTime)
	observe(m.Store, "save", r.SaveTime)
	for _, a := range r.Calls {
		observe(m.Upstream, "status", a.UntilStatus)
		observe(m.Upstream, "end", a.UntilEnd)
	}
	if u := r.Usage; u != nil {
		for kind, n := range map[string]int{
			"input": u.InputTokens, "cached": u.InputDetails.CachedTokens, "output": u.OutputTokens, "reasoning": u.OutputDetails.ReasoningTokens,
		} {
			m.Tokens.WithLabelValues(r.KeyName, kind).Add(float64(n))
		}
	}
}

// observe records the time of a step, unless the turn never came to that step.
func observe(h *prometheus.HistogramVec, step string, took time.Duration) {
	if took > 0 {
		h.WithLabelValues(step).Observe(took.Seconds())
	}
}
