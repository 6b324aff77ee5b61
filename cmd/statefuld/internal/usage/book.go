// Package usage tells one person what their turns have cost: on this machine, on a server, or in one run of Codex.
package usage

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/statefuld/statefuld/internal/ledger"
)

// A Book is the usage of this machine's user, to which several processes may add at once. It must be closed.
type Book struct {
	*ledger.Ledger
	dir string
}

// Open returns the book in a folder. A failure to write it goes to the log, and never fails a turn.
func Open(dir string, log *slog.Logger) *Book { return &Book{ledger.New(ledger.Folder(dir), log), dir} }

// Record counts the rows of one turn, without any I/O.
func (b *Book) Record(rows []ledger.Row) {
	for _, row := range rows {
		row.Tenant, row.KeyName = "", "" // All is one person's here.
		if row.Model != "" {
			b.Add(row)
		}
	}
}

// Read returns the rows of some days.
func (b *Book) Read(ctx context.Context, q ledger.Query) ([]ledger.Row, error) {
	rows, err := b.Rows(ctx, q)
	if err != nil {
		return nil, fmt.Errorf("%w; each day is a file in %s", err, b.dir)
	}
	return rows, nil
}
