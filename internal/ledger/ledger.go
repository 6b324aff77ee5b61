// Package ledger counts usage by day, tenant and model, for reports and budgets.
//
// Counting touches only memory. One goroutine adds what has been counted to the
// store in numbered batches, and keeps a copy of what every replica has spent.
// A day's page in the store names each writer's last batch, so a batch is added
// once however often it is sent.
package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"
)

const (
	// firstLoadWait bounds how long after a start Spent waits for the store.
	firstLoadWait = 2 * time.Second
	// closeTimeout bounds the last flush.
	closeTimeout = 3 * time.Second
)

// A Ledger is safe for concurrent use.
type Ledger struct {
	storage Storage // nil if the counts stay in memory
	log     *slog.Logger
	now     func() time.Time
	writer  string // tells this ledger's batches from all others

	firstLoad <-chan struct{} // closed once the store has been tried, or has taken too long
	stop      context.CancelFunc
	syncer    sync.WaitGroup
	closeOnce sync.Once

	mu        sync.Mutex
	unsaved   map[Day]*unsavedDay
	known     map[Day]knownDay
	lastBatch int64
}

// An unsavedDay is what this ledger has counted, and does not know to be in the store.
type unsavedDay struct {
	sending *batch // nil, or a batch that may or may not have arrived
	fresh   sheet  // counted since, for the next batch
}

// A batch never changes, so that it is the same each time that it is sent.
type batch struct {
	number int64
	sheet  sheet
}

// A knownDay is what a budget needs of a day's page, as it was last seen.
type knownDay struct {
	revision string
	tenants  tenantTotals
}

// New returns a ledger, which must be closed. With a nil storage it counts in memory alone.
func New(storage Storage, log *slog.Logger) *Ledger { return newWithClock(storage, log, time.Now) }

func newWithClock(storage Storage, log *slog.Logger, now func() time.Time) *Ledger {
	l := &Ledger{
		storage: storage, log: cmp.Or(log, slog.New(slog.DiscardHandler)), now: now, writer: rand.Text(),
		unsaved: map[Day]*unsavedDay{}, known: map[Day]knownDay{},
	}
	if storage != nil {
		running, stop := context.WithCancel(context.Background())
		loading, loaded := context.WithTimeout(running, firstLoadWait)
		l.stop, l.firstLoad = stop, loading.Done()
		l.syncer.Go(func() { l.keepInSync(running, loaded) })
	}
	return l
}

// Add counts a row, without any I/O. A row without a day is today's.
func (l *Ledger) Add(r Row) {
	if _, isDay := r.Day.start(); !isDay {
		r.Day = DayOf(l.now())
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	day := l.unsaved[r.Day]
	if day == nil {
		day = &unsavedDay{}
		l.unsaved[r.Day] = day
		oldest := daysBefore(l.now(), KeptDays)
		maps.DeleteFunc(l.unsaved, func(d Day, _ *unsavedDay) bool { return d < oldest })
	}
	row := labelOf(r)
	place := day.fresh.place(row, r.Counts)
	// A budget reads only a tenant's own rows once it has any, so such a tenant is never put in a shared one.
	if place.tenant != row.tenant && (l.known[r.Day].tenants[row.tenant].rows > 0 || day.sending != nil && day.sending.sheet.tenants[row.tenant].rows > 0) {
		place = label{row.tenant, row.keyName, Other}
	}
	day.fresh.put(place, r.Counts)
}

// Spent returns what a tenant has spent on all replicas, from the start of a day
// that is at most 31 days ago. It answers from memory, and waits only just after
// a start. While the store is away, it goes by what it last knew and has counted since.
func (l *Ledger) Spent(ctx context.Context, tenant, keyName string, since Day) Spent {
	if l.storage != nil {
		select {
		case <-l.firstLoad:
		case <-ctx.Done():
		}
	}
	tenant = cut(tenant)
	l.mu.Lock()
	defer l.mu.Unlock()
	var sum Spent
	for day, known := range l.known {
		if day >= since {
			sum = sum.plus(known.tenants.spentBy(tenant, keyName))
		}
	}
	for day, unsaved := range l.unsaved {
		if day < since {
			continue
		}
		sum = sum.plus(unsaved.fresh.tenants.spentBy(tenant, keyName))
		if b := unsaved.sending; b != nil {
			sum = sum.plus(b.sheet.tenants.spentBy(tenant, keyName))
		}
	}
	return sum
}

// Close stores what is left, and logs it if it cannot. It tries even if ctx has
// ended, as it has after a drain that timed out. It is safe to call twice.
func (l *Ledger) Close(ctx context.Context) {
	if l.storage == nil {
		return
	}
	l.closeOnce.Do(func() {
		l.stop()
		l.syncer.Wait()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
		defer cancel()
		// The first flush may only finish a batch that was under way.
		_ = l.flush(ctx)
		err := l.flush(ctx)
		for errors.Is(err, ErrChanged) && ctx.Err() == nil { // Many may end at once, and there is no next round.
			err = cmp.Or(l.flush(ctx), l.flush(ctx))
		}
		if err != nil {
			l.log.Warn("the latest usage is lost, because it could not be stored", "error", err)
		}
	})
}
