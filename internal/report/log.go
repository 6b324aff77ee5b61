package report

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/wire"
)

// Log writes the turn's one line.
func (r *Turn) Log(logger *slog.Logger) {
	level, attrs := slog.LevelInfo, []slog.Attr{
		slog.String("transport", r.Transport), slog.String("mode", r.mode()), slog.String("outcome", r.Outcome),
		slog.Int64("bytes_in", r.BytesIn), slog.Int64("bytes_out", r.BytesOut), slog.Int("items", r.Items),
		slog.String("repairs", strings.Join(r.Repairs, ",")), slog.Duration("took", r.Took.Round(10*time.Microsecond)),
	}
	if r.Upstream != "" {
		const maxName = 100 // A default upstream takes any name that a client sends.
		attrs = append(attrs, slog.String("model", fmt.Sprintf("%.*s", maxName, r.Model)), slog.String("upstream", r.Upstream))
	}
	if len(r.Adapted) > 0 {
		attrs = append(attrs, slog.String("adapted", strings.Join(r.Adapted, ",")))
	}
	if r.Prewarm {
		attrs = append(attrs, slog.Bool("prewarm", true))
	}
	if r.ID != "" {
		attrs = append(attrs, slog.String("id", r.ID))
	}
	if r.KeyName != "" {
		attrs = append(attrs, slog.String("key", r.KeyName))
	}
	if r.Failure != nil && r.Outcome != wire.Cancelled {
		level = slog.LevelWarn
		attrs = append(attrs, slog.Int("status", r.Failure.Status), slog.String("code", r.Failure.Code))
		if cause := wire.CauseOf(r.Failure); cause != "" {
			attrs = append(attrs, slog.String("cause", cause))
		}
	}
	logger.LogAttrs(context.Background(), level, "turn", attrs...)
}
