package ledger

import (
	"cmp"
	"context"
	"slices"
)

// Rows returns the rows of all replicas, with what this one has not stored yet.
// They are sorted by day, key name and model. It fails while the store is away.
func (l *Ledger) Rows(ctx context.Context, q Query) ([]Row, error) {
	days := slices.DeleteFunc(lastDays(l.now(), KeptDays), func(day Day) bool { return day < q.From || day > q.To })
	slices.Sort(days)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	rows := make([][]Row, len(days))
	err := forEachDay(days, func(i int, day Day) error {
		s, err := l.wholeDay(ctx, day)
		if err != nil {
			fail(err) // The other days need not wait for a store that is away.
			return err
		}
		rows[i] = s.list(day, cut(q.Tenant))
		return nil
	})
	if err != nil {
		return nil, context.Cause(ctx)
	}
	return slices.Concat(rows...), nil
}

// wholeDay adds the unsaved counts to the stored ones. It copies them before it
// reads, so the page's batch number tells which were stored in the meantime.
func (l *Ledger) wholeDay(ctx context.Context, day Day) (*sheet, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	unsaved := l.unsavedBatches(day)
	stored := storedDay{sheet: &sheet{}}
	if l.storage != nil {
		var err error
		if stored, err = l.read(ctx, day); err != nil {
			return nil, err
		}
	}
	for _, b := range unsaved {
		if b.number > stored.batch {
			stored.sheet.addSheet(&b.sheet)
		}
	}
	return stored.sheet, nil
}

// unsavedBatches returns a day's unsaved counts. The fresh ones get the lowest
// number that their batch can have.
func (l *Ledger) unsavedBatches(day Day) []*batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	unsaved := l.unsaved[day]
	if unsaved == nil {
		return nil
	}
	fresh := &batch{l.lastBatch + 1, unsaved.fresh.clone()}
	if unsaved.sending == nil {
		return []*batch{fresh}
	}
	return []*batch{unsaved.sending, fresh}
}

// list returns the sorted rows of one tenant, or of all if tenant is empty.
func (s *sheet) list(day Day, tenant string) []Row {
	var rows []Row
	var crowd Counts // The shared rows mean nothing to a reader, so they are listed as one.
	for l, c := range s.rows {
		switch {
		case tenant != "" && l.tenant != tenant:
		case l.isShared():
			crowd.Add(c)
		default:
			rows = append(rows, Row{Day: day, Tenant: l.tenant, KeyName: l.keyName, Model: l.model, Counts: c})
		}
	}
	if crowd != (Counts{}) {
		rows = append(rows, Row{Day: day, Tenant: Other, KeyName: Other, Model: Other, Counts: crowd})
	}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.KeyName, b.KeyName), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Tenant, b.Tenant))
	})
	return rows
}
