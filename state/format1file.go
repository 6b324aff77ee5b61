package state

import (
	"context"
	"iter"
	"log/slog"
	"strings"
	"time"

	"github.com/statefuld/statefuld/state/internal/kv"
)

// progressInterval is how often a migration logs how far it has come.
const progressInterval = 2 * time.Second

// openFile opens a file store, and first migrates it if it has format 1.
func openFile(ctx context.Context, path string, log *slog.Logger) (kv.Backend, error) {
	m := &fileMigration{log: log}
	backend, err := kv.OpenFile(ctx, path, kv.Migration{Rename: m.rename, Convert: m.convert, Progress: m.report})
	if err != nil || m.startedAt.IsZero() {
		return backend, err
	}
	if m.damaged > 0 || m.unreachable > 0 {
		log.Warn("the earlier release's file had damage; damaged values are encrypted as they are, and keys that no id leads to are left out",
			"values", m.damaged, "keys", m.unreachable)
	}
	log.Info("the store is migrated, and is now encrypted", "took", time.Since(m.startedAt).Round(time.Millisecond))
	return backend, nil
}

// A fileMigration gives the file its conversion, and keeps count for the log.
type fileMigration struct {
	log                   *slog.Logger
	startedAt, reportedAt time.Time
	damaged, unreachable  int
}

func (m *fileMigration) rename(key string) string {
	if h, ok := parseFormat1Key(key); ok {
		return h.newKey()
	}
	if strings.HasPrefix(key, usageKeyPrefix) { // Usage holds no id and no content, and is the same in both formats.
		return key
	}
	m.unreachable++
	return ""
}

func (m *fileMigration) convert(key string, fields iter.Seq[kv.Pair]) iter.Seq[kv.Pair] {
	h, ok := parseFormat1Key(key)
	if !ok {
		return fields
	}
	return func(yield func(kv.Pair) bool) {
		h.convertAll(fields)(yield)
		m.damaged += h.damaged
	}
}

func (m *fileMigration) report(done, total int) {
	switch now := time.Now(); {
	case done == 0:
		m.startedAt, m.reportedAt = now, now
		m.log.Info("migrating the store of an earlier release; it is safe to interrupt", "keys", total)
	case now.Sub(m.reportedAt) >= progressInterval:
		m.reportedAt = now
		m.log.Info("migrating the store", "done", done, "keys", total)
	}
}
