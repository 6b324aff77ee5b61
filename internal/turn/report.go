package turn

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// stats is what a turn gathers for its log line and the metrics.
type stats struct {
	repairs []string
	usage   *wire.Usage
}

// note takes what a result says of the upstream.
func (t *turn) note(result delta.Result) {
	t.repairs = append(t.repairs, result.Repairs...)
	if t.reply != nil {
		t.repairs = append(t.repairs, t.reply.Repairs()...)
	}
	t.usage, _ = wire.ReadUsage(rawjson.Value(result.Outcome).Get("usage"))
}

func observe(h *prometheus.HistogramVec, label string, began time.Time) {
	h.WithLabelValues(label).Observe(time.Since(began).Seconds())
}

// report logs the turn's one line, and counts it. Neither holds content or a key.
func (t *turn) report(outcome string, failure *wire.Error) {
	transport, mode, sent := "http", "full", int64(0)
	if t.call.Socket != nil {
		transport = "websocket"
	}
	if t.request != nil && (t.request.Parent != "" || t.request.Conversation != "") {
		mode = "incremental"
	}
	if t.reply != nil {
		sent = t.reply.Sent()
	}
	t.repairs = slices.Compact(slices.Sorted(slices.Values(t.repairs)))
	t.count(transport, mode, outcome, sent)

	level, attrs := slog.LevelInfo, []slog.Attr{
		slog.String("transport", transport), slog.String("mode", mode), slog.String("outcome", outcome),
		slog.Int64("bytes_in", t.call.Received), slog.Int64("bytes_out", sent), slog.Int("items", len(t.context)),
		slog.String("repairs", strings.Join(t.repairs, ",")), slog.Duration("took", time.Since(t.began).Round(10*time.Microsecond)),
	}
	if t.request != nil && !t.request.Generate {
		attrs = append(attrs, slog.Bool("prewarm", true))
	}
	if t.draft != nil {
		attrs = append(attrs, slog.String("id", t.draft.ID()))
	}
	if t.call.KeyName != "" {
		attrs = append(attrs, slog.String("key", t.call.KeyName))
	}
	if failure != nil && outcome != wire.Cancelled {
		level, attrs = slog.LevelWarn, append(attrs, slog.Int("status", failure.Status), slog.String("code", failure.Code))
		if failure.Cause != nil {
			attrs = append(attrs, slog.String("cause", failure.Cause.Error()))
		}
	}
	t.Logger.LogAttrs(context.Background(), level, "turn", attrs...)
}

func (t *turn) count(transport, mode, outcome string, sent int64) {
	m := t.Metrics
	m.Turns.WithLabelValues(transport, mode, outcome).Inc()
	m.UpstreamSent.Add(float64(sent))
	for _, repair := range t.repairs {
		m.Repairs.WithLabelValues(repair).Inc()
	}
	if t.draft != nil && mode == "incremental" {
		m.ContextLoads.WithLabelValues(map[bool]string{true: "hit", false: "miss"}[t.draft.Cached()]).Inc()
	}
	if u := t.usage; u != nil {
		for kind, n := range map[string]int{
			"input": u.InputTokens, "cached": u.InputDetails.CachedTokens, "output": u.OutputTokens, "reasoning": u.OutputDetails.ReasoningTokens,
		} {
			m.Tokens.WithLabelValues(t.call.KeyName, kind).Add(float64(n))
		}
	}
}
