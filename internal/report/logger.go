package report

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/statefuld/statefuld/internal/wire"
)

// Logger returns the logger that a package is to use, given the one in its options.
// It hides the ids in every line, whoever wrote its words. For nil it is silent.
func Logger(given *slog.Logger) *slog.Logger {
	if given == nil {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(idHider{given.Handler()})
}

// keysOfNames are the keys whose values have others' runs of hex digits in them, which an operator needs whole.
var keysOfNames = []string{
	"request_id", "proxy_request_id", "upstream_request_id", "model", "fell_back_from", "fell_back_because",
	"upstream", "thread", "key", "file", "stack",
}

type idHider struct{ slog.Handler }

func (h idHider) Handle(ctx context.Context, line slog.Record) error {
	hidden := slog.NewRecord(line.Time, line.Level, wire.HideIDs(line.Message), line.PC)
	all := slices.AppendSeq(make([]slog.Attr, 0, line.NumAttrs()), line.Attrs)
	hidden.AddAttrs(withoutIDs(all)...)
	return h.Handler.Handle(ctx, hidden)
}

func (h idHider) WithAttrs(all []slog.Attr) slog.Handler {
	return idHider{h.Handler.WithAttrs(withoutIDs(all))}
}

func (h idHider) WithGroup(name string) slog.Handler { return idHider{h.Handler.WithGroup(name)} }

// withoutIDs changes the slice that it is given.
func withoutIDs(all []slog.Attr) []slog.Attr {
	for i, attr := range all {
		hide := wire.HideIDs
		if slices.Contains(keysOfNames, attr.Key) {
			hide = wire.HideIDsInName
		}
		switch value := attr.Value.Resolve(); value.Kind() {
		case slog.KindGroup:
			all[i].Value = slog.GroupValue(withoutIDs(slices.Clone(value.Group()))...)
		case slog.KindString:
			all[i].Value = slog.StringValue(hide(value.String()))
		case slog.KindAny: // An error keeps its type unless it has to change.
			if text := fmt.Sprintf("%+v", value.Any()); hide(text) != text {
				all[i].Value = slog.StringValue(hide(text))
			}
		default:
		}
	}
	return all
}
