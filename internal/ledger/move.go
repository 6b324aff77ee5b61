package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"
)

// MoveTenant gives a tenant's stored rows to another, whose key has the name toName, so that its budget goes on
// where the old one stood. It returns how many days had such rows. Each day moves whole, so it can be run again.
func MoveTenant(ctx context.Context, storage Storage, from, to, toName string) (days int, _ error) {
	l := &Ledger{storage: storage, now: time.Now, writer: "move"}
	var moved atomic.Int64
	err := forEachDay(lastDays(l.now(), KeptDays), func(_ int, day Day) error {
		hadRows, err := false, ErrChanged
		for races := 0; races < maxRaces && errors.Is(err, ErrChanged); races++ {
			hadRows, err = l.moveDay(ctx, day, cut(from), label{tenant: cut(to), keyName: cut(toName)})
		}
		if err == nil && hadRows {
			moved.Add(1)
		}
		return err
	})
	return int(moved.Load()), err
}

func (l *Ledger) moveDay(ctx context.Context, day Day, from string, to label) (hadRows bool, _ error) {
	stored, err := l.read(ctx, day)
	if err != nil || stored.sheet.tenants[from].rows == 0 {
		return false, err
	}
	var s sheet
	for whose, counts := range stored.sheet.rows {
		if whose.tenant == from {
			whose.tenant, whose.keyName = to.tenant, to.keyName
		}
		s.put(whose, counts)
	}
	page := Page{Revision: rand.Text(), Rows: s.encodeRows(), Details: s.encodeDetails()}
	return true, l.storage.Replace(ctx, day, l.writer, stored.revision, page, day.lifeLeft(l.now()))
}
