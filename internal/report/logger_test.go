package report

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/wire"
)

func TestLoggerHidesIDsWhereverTheyStand(t *testing.T) {
	var out strings.Builder
	id, digest := wire.NewID(wire.Stored), strings.Repeat("a1", 16)
	logger := Logger(slog.New(slog.NewJSONHandler(&out, nil))).With("with", id.String()).WithGroup("g")
	logger.Info("of "+id.String(), "error", fmt.Errorf("no %s", id), "value", id, "model", id.String(),
		slog.Group("inner", "text", id.String()), "upstream_request_id", digest, "n", 7)
	slog.NewLogLogger(logger.Handler(), slog.LevelWarn).Print("http: panic serving: ", id)
	if log := out.String(); strings.Contains(log, id.Tree) || strings.Count(log, id.Short()) != 8 || !strings.Contains(log, digest+`","n":7`) {
		t.Error(log)
	}
}

func TestAnIDIsHiddenBeforeItsTextIsCut(t *testing.T) {
	id := wire.NewID(wire.Stored)
	for _, got := range []string{cut(id.String(), 30), cutWords(id.String(), 30)} {
		if got != id.Short() {
			t.Errorf("got %s", got)
		}
	}
}
