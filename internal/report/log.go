package report

import (
	"context"
	"log/slog"
	"strings"
	"time"
)

// Log writes the turn's one line. withRefusals adds the messages that may quote the request.
func (r *Turn) Log(logger *slog.Logger, withRefusals bool) {
	level, line := slog.LevelInfo, attrs{
		slog.String("transport", r.Transport), slog.String("mode", r.mode()), slog.String("outcome", r.Outcome),
		slog.Int64("bytes_in", r.BytesIn), slog.Int64("bytes_out", r.bytesOut()), slog.Int("items", r.Items),
		slog.String("repairs", strings.Join(r.Repairs, ",")), slog.Duration("took", r.Took.Round(10*time.Microsecond)),
		r.RequestName.Attr(),
	}
	line.text("incomplete_reason", cut(r.IncompleteReason, maxName))
	line.text("model", cut(r.Model, maxName))
	line.text("upstream", r.Upstream)
	line.text("adapted", strings.Join(r.Adapted, ","))
	line.text("prefix_changed", r.PrefixChanged)
	line.count("searches", r.Searches)
	if r.Prewarm {
		line = append(line, slog.Bool("prewarm", true))
	}
	line.text("id", r.ID)
	line.text("key", r.KeyName)
	line.text("thread", cut(r.Thread, maxName))
	if u := r.Usage; u != nil {
		line = append(line, slog.Int("input_tokens", u.InputTokens), slog.Int("cached_tokens", u.InputDetails.CachedTokens),
			slog.Int("output_tokens", u.OutputTokens), slog.Int("reasoning_tokens", u.OutputDetails.ReasoningTokens))
		line.count("cache_write_tokens", u.InputDetails.CacheWriteTokens)
	}
	if r.Cause != nil {
		level = slog.LevelWarn
		line.count("status", r.Failure.Status)
		line.failure(r.Cause.revealed(withRefusals))
		line.text("parent", cutWords(r.MissingParent, maxName))
	}
	if first := r.fellBackFrom(); first != nil {
		line.text("fell_back_from", cut(first.Model, maxName))
		line.text("fell_back_because", first.Cause.revealed(withRefusals).String())
	} else if fallback := r.fallback(); fallback != nil {
		line.text("fell_back_from", fallback.From)
	}
	logger.LogAttrs(context.Background(), level, "turn", line...)
}

// attrs is a line that is being written. Its methods leave out what is empty or zero.
type attrs []slog.Attr

func (a *attrs) text(key, value string) {
	if value != "" {
		*a = append(*a, slog.String(key, value))
	}
}

func (a *attrs) count(key string, n int) {
	if n != 0 {
		*a = append(*a, slog.Int(key, n))
	}
}

func (a *attrs) failure(c *Cause) {
	a.text("code", c.clientsCode)
	a.text("param", c.param)
	a.text("cause", c.underlying)
	a.text("fault", string(c.Fault))
	if c.Summary != "" {
		a.count("upstream_status", c.Status)
		a.text("upstream_code", c.Code)
		a.text("upstream_request_id", c.RequestID)
	}
	if c.underlying == "" { // Otherwise the message only repeats it, or points to the log.
		a.text("message", c.Message)
	}
}
