// Package state keeps chains of items, so that a turn can name its parent in
// place of sending its context again. The context that it returns is exact, or
// it returns an error.
//
// A turn is a [Draft]: [Store.Begin] loads its context and mints its id, and
// [Draft.Commit] saves it. Memory, a file and Redis all hold the same bytes,
// which are encrypted, and which FORMAT.md describes.
package state

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

var (
	// ErrNotFound is for what is unknown, expired, deleted or another tenant's,
	// and for a chain with a hole.
	ErrNotFound = errors.New("not found")
	// ErrUnavailable is for a store that cannot be reached, written or understood.
	// It says nothing of whether the thing asked for exists.
	ErrUnavailable = errors.New("the store is unavailable")
	// ErrLocked is for a conversation on which another turn is running.
	ErrLocked = errors.New("the conversation is locked")
	// ErrTooLarge is for a conversation that would outgrow [Options.MaxConversationSize].
	ErrTooLarge = errors.New("the conversation is too large")
)

// Options configure a [Store]. The zero value of a field means its default.
type Options struct {
	// Retention is the life of a tree of [KeepStored] responses after its last
	// turn, on any branch. The default is 30 days.
	Retention time.Duration
	// TransientRetention is the same for [KeepTransient]. The default is an hour.
	TransientRetention time.Duration
	// SessionOnly keeps [KeepTransient] responses in memory, for their [Session]
	// alone, and lets a failed turn take its parent with it.
	SessionOnly bool
	// CacheSize bounds the bytes of context held in memory. The default is 256 MiB.
	CacheSize int64
	// MaxConversationSize bounds the bytes in a conversation. The default is 128 MiB.
	MaxConversationSize int64
	// NoMigrationSweep leaves what earlier releases stored in Redis as it is, until it is asked for.
	// It is for a short command, which must not take data from replicas that have yet to be upgraded.
	NoMigrationSweep bool

	// Logger is told when the store goes away and comes back, and of a Redis that evicts.
	// The default is silent.
	Logger *slog.Logger
}

// Item is one input or output item. Its JSON is as the client saw it, is shared, and must never be changed.
type Item = wire.Item

// Store holds responses and conversations. It is safe for concurrent use.
type Store struct {
	opts    Options
	backend kv.Backend
	shared  bool // other processes can use the back end
	cache   *cache
	process *process
	flights *flights

	conversations, migrations keyQueues
	format1Seen               chan struct{} // see [Store.hastenMigration]

	condition

	working     context.Context // ends when the store is closed
	stopWorkers context.CancelFunc
	workers     sync.WaitGroup
}

const memoryStoreLimit = 1 << 30

// Open opens the store that url names: "memory", a Redis URL, or the path of a
// file. A Redis that cannot be reached yet is no error; one that refuses us is.
func Open(ctx context.Context, url string, o Options) (*Store, error) {
	o.Retention = cmp.Or(o.Retention, 720*time.Hour)
	o.TransientRetention = cmp.Or(o.TransientRetention, time.Hour)
	o.CacheSize = cmp.Or(o.CacheSize, 256<<20)
	o.MaxConversationSize = cmp.Or(o.MaxConversationSize, 128<<20)
	o.Logger = report.Logger(o.Logger)

	s := &Store{opts: o, process: newProcess(), flights: newFlights(), cache: newCache(o.CacheSize), shared: strings.Contains(url, "://")}
	var err error
	switch {
	case url == "memory":
		s.backend = kv.NewMemory(memoryStoreLimit)
	case s.shared:
		s.backend, err = kv.OpenRedis(url)
	default:
		s.backend, err = openFile(ctx, url, o.Logger)
	}
	if err != nil {
		return nil, err
	}
	if err := s.Ping(ctx); kv.Misconfigured(err) {
		return nil, errors.Join(err, s.backend.Close())
	}
	s.startWorkers(ctx)
	return s, nil
}

// startWorkers starts the goroutines that run until the store is closed.
func (s *Store) startWorkers(ctx context.Context) {
	ctx, s.stopWorkers = context.WithCancel(context.WithoutCancel(ctx))
	s.working = ctx
	s.workers.Go(func() { s.sweep(ctx) })
	s.workers.Go(func() { s.watchHealth(ctx) })
	if s.shared {
		s.workers.Go(func() { s.receiveWakeUps(ctx) })
		s.workers.Go(func() { s.watchEviction(ctx) })
		s.workers.Go(func() { s.watchDeletions(ctx) })
	}
	if s.shared && !s.opts.NoMigrationSweep {
		s.format1Seen = make(chan struct{}, 1)
		s.workers.Go(func() { s.keepMigrating(ctx) })
	}
}

// Close releases the store. Finish every [Draft] first.
func (s *Store) Close() error {
	s.flights.close()
	s.stopWorkers()
	s.workers.Wait()
	return s.backend.Close()
}

// sweep frees what has expired, until ctx ends.
func (s *Store) sweep(ctx context.Context) {
	interval := max(min(s.opts.Retention, s.opts.TransientRetention, time.Minute), 100*time.Millisecond)
	every(ctx, interval, func() {
		s.cache.sweep()
		if err := s.backend.Sweep(ctx); err != nil {
			s.opts.Logger.Warn("cannot free expired responses", "error", err)
		}
	})
}
