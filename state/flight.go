package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	maxUnsent    = 1 << 20  // past this, a turn waits for its reader
	maxGiven     = 64 << 10 // to a reader at once, unless one event is larger
	eventPadding = 32       // what an event costs beside its bytes
)

// ErrGone is for a [Flight] that has run, but whose events are no longer kept.
var ErrGone = errors.New("the answer is no longer kept")

// A Flight is the events of an answer whose reader may lose its connection and come back. They are
// kept in memory, and go to a shared store only once the reader is lost (flightshare.go).
// flights.go bounds them. It is safe for concurrent use.
type Flight struct {
	store  *Store
	name   flightName
	cancel context.CancelCauseFunc // ends the turn

	// The lock of the store's flights guards the rest.
	events  [][]byte
	first   int   // the number of events that were dropped from the front
	sent    int   // the number of events that have been given to some reader
	unsent  int64 // the bytes of the others
	size    int64 // of the events, and of the request while it runs
	request int64
	changed chan struct{} // nil unless somebody waits; see [Flight.await]

	responseID                     string
	hasEnded, isDropped, isHurried bool

	readers  int       // in this process
	lastRead time.Time // when it last had a reader, or ended
	expiry   *time.Timer

	log          *logWriter // nil until it is shared
	remoteMark   string     // what a reader at another replica last wrote
	remoteSeenAt time.Time
}

// A FlightRequest is a request whose answer is to be a [Flight].
type FlightRequest struct {
	Tenant, Name string
	Size         int64
	// Parent is the response that it continues. The sender must have had all of that one's events, so they are dropped.
	Parent string
	// Cancel ends the request's turn. It must not block.
	Cancel context.CancelCauseFunc
}

// StartFlight returns the flight of a request that is to run. The caller must call its Read and its End.
// It returns nil if the tenant has used the name before, at any replica.
func (s *Store) StartFlight(ctx context.Context, r FlightRequest) *Flight {
	f := &Flight{store: s, name: flightNameOf(r.Tenant, r.Name), cancel: r.Cancel, request: r.Size, readers: 1}
	if !s.flights.add(f, r.Parent) {
		return nil
	}
	if !s.claimFlight(ctx, f.name) {
		s.flights.withdraw(f)
		return nil
	}
	return f
}

// Add adds copies of events, which hold no line break. It waits while a reader is slow.
func (f *Flight) Add(ctx context.Context, events [][]byte) error {
	all := f.store.flights
	all.mu.Lock()
	defer all.mu.Unlock()
	for f.unsent > maxUnsent && f.readers > 0 && f.log == nil && !f.isDropped && ctx.Err() == nil {
		f.await(ctx)
	}
	if f.isDropped || f.hasEnded {
		return ErrEnded
	}
	size := sizeOf(events)
	for _, event := range events {
		f.events = append(f.events, slices.Clone(event))
	}
	if f.log != nil {
		f.log.append(events)
	}
	f.unsent += size
	all.resize(f, size)
	all.makeRoom(f.name.tenant)
	f.announce()
	return nil
}

// End says that there will be no more events. responseID is empty unless the response can be continued.
func (f *Flight) End(responseID string) {
	all := f.store.flights
	all.mu.Lock()
	defer all.mu.Unlock()
	if f.isDropped {
		return
	}
	f.hasEnded, f.responseID, f.lastRead = true, responseID, time.Now()
	if responseID != "" {
		all.tenants[f.name.tenant].byResponse[responseID] = f
	}
	all.resize(f, -f.request)
	f.watchAbsence()
	f.announce()
}

// Hurry ends the turn as soon as it has no reader, for a process that is about to exit.
func (f *Flight) Hurry() {
	f.store.flights.mu.Lock()
	defer f.store.flights.mu.Unlock()
	f.isHurried = true
	f.watchAbsence()
}

// Read is [Store.ReadFlight] from the start, for the caller of [Store.StartFlight].
func (f *Flight) Read(ctx context.Context, each func(events [][]byte) error) error {
	return f.read(ctx, 0, each)
}

// ReadFlight gives each the events of a tenant's flight that follow the first so many, until it has
// given the last. Its first call of each has no events, and says that the flight was found.
// After [ErrNotFound], no flight of that name will start.
func (s *Store) ReadFlight(ctx context.Context, tenant, name string, after int, each func(events [][]byte) error) error {
	named := flightNameOf(tenant, name)
	f, err := s.flights.join(named, !s.sharesFlights())
	switch {
	case err != nil:
		return err
	case f != nil:
		return f.read(ctx, after, each)
	}
	return s.readSharedFlight(ctx, named, after, each)
}

// CancelFlight ends the turn of a tenant's flight, wherever it runs, and drops its events.
func (s *Store) CancelFlight(ctx context.Context, tenant, name string) error {
	if named := flightNameOf(tenant, name); !s.flights.cancel(named) && s.sharesFlights() {
		return s.signalFlight(ctx, named, cancelField)
	}
	return nil
}

// read is for a reader that has been counted.
func (f *Flight) read(ctx context.Context, at int, each func([][]byte) error) (err error) {
	defer func() { f.leave(err != nil) }()
	var events [][]byte
	for {
		if err := each(events); err != nil {
			return err
		}
		at += len(events)
		if events, err = f.next(ctx, at); len(events) == 0 {
			return err
		}
	}
}

// next waits for the events from a position on. It returns none at the end.
func (f *Flight) next(ctx context.Context, at int) ([][]byte, error) {
	f.store.flights.mu.Lock()
	defer f.store.flights.mu.Unlock()
	f.noteSent(at)
	for at == f.length() && !f.hasEnded && !f.isDropped && ctx.Err() == nil {
		f.await(ctx)
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case at == f.length() && f.hasEnded:
		return nil, nil
	case f.isDropped || at < f.first:
		return nil, ErrGone
	case at > f.length():
		return nil, fmt.Errorf("%w: it has only %d events", ErrGone, f.length())
	}
	events, n := f.events[at-f.first:], 0
	for size := 0; n < len(events) && size < maxGiven; n++ {
		size += len(events[n])
	}
	return events[:n:n], nil
}

func (f *Flight) length() int { return f.first + len(f.events) }

func (f *Flight) noteSent(n int) {
	if n > f.sent && n <= f.length() && !f.isDropped {
		f.unsent -= sizeOf(f.events[f.sent-f.first : n-f.first])
		f.sent = n
		f.announce()
	}
}

func (f *Flight) leave(wasCut bool) {
	f.store.flights.mu.Lock()
	defer f.store.flights.mu.Unlock()
	f.readers--
	f.lastRead = time.Now()
	if wasCut && f.readers == 0 {
		f.share()
	}
	f.watchAbsence()
	f.store.flights.makeRoom(f.name.tenant)
	f.announce()
}

// watchAbsence drops a flight whose reader has been away for too long, or sets a timer to look again.
func (f *Flight) watchAbsence() {
	all := f.store.flights
	if f.expiry != nil {
		f.expiry.Stop()
	}
	if f.readers > 0 || f.isDropped {
		return
	}
	left := time.Until(f.lastRead.Add(flightPatience))
	if f.isHurried && !f.hasEnded {
		left = time.Until(f.remoteSeenAt.Add(remotePresence))
	}
	if left <= 0 {
		all.drop(f)
		return
	}
	f.expiry = time.AfterFunc(left, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		f.watchAbsence()
	})
}

// await gives up the lock until the flight has changed, or ctx has ended.
func (f *Flight) await(ctx context.Context) {
	if f.changed == nil {
		f.changed = make(chan struct{})
	}
	changed := f.changed
	f.store.flights.mu.Unlock()
	defer f.store.flights.mu.Lock()
	select {
	case <-changed:
	case <-ctx.Done():
	}
}

func (f *Flight) announce() {
	if f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}

func sizeOf(events [][]byte) (size int64) {
	for _, event := range events {
		size += int64(len(event)) + eventPadding
	}
	return size
}
