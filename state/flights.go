package state

import (
	"container/list"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/statefuld/statefuld/internal/wire"
)

const (
	// flightPatience is how long a flight is kept without a reader.
	flightPatience = 2 * time.Minute
	// maxPastFlights bounds the names that are remembered of flights that are not kept.
	maxPastFlights = 1 << 14
)

// A flightName names a flight. The random name that its sender chose is its secret, as an id is a tree's.
type flightName struct {
	tenant string
	id     wire.ID // holds a digest, since the name that it came from is a client's text
	stored string  // the storedName of id
}

func flightNameOf(tenant, name string) flightName {
	digest := sha256.Sum256([]byte(name))
	id := wire.ID{Class: 'f', Tree: hex.EncodeToString(digest[:16]), Node: "0"}
	return flightName{tenant, id, storedName(id)}
}

// A flightLoad is an amount of flights.
type flightLoad struct {
	count int
	bytes int64
}

// flights are those that a process keeps, and the limits on them.
type flights struct {
	tenantLimit, limit flightLoad

	mu       sync.Mutex
	byName   map[flightName]*list.Element // in the list of its tenant
	tenants  map[string]*tenantFlights
	bytes    int64
	past     *simplelru.LRU[flightName, error] // what the reader of a flight that is not kept is told
	isClosed bool
}

type tenantFlights struct {
	inOrder    list.List // of *Flight, the oldest first
	byResponse map[string]*Flight
	bytes      int64
}

func newFlights() *flights {
	past, _ := simplelru.NewLRU[flightName, error](maxPastFlights, nil) // The only error is for a size that is not positive.
	return &flights{
		tenantLimit: flightLoad{count: 1024, bytes: 64 << 20}, limit: flightLoad{count: 8192, bytes: 256 << 20},
		byName: map[flightName]*list.Element{}, tenants: map[string]*tenantFlights{}, past: past,
	}
}

func flightIn(e *list.Element) *Flight {
	if e == nil {
		return nil
	}
	f, _ := e.Value.(*Flight)
	return f
}

// add keeps a new flight in place of its parent's, unless its name has been used.
func (all *flights) add(f *Flight, parent string) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byName[f.name] != nil || all.past.Contains(f.name) {
		return false
	}
	t := all.tenants[f.name.tenant]
	if t == nil {
		t = &tenantFlights{byResponse: map[string]*Flight{}}
		all.tenants[f.name.tenant] = t
	}
	all.byName[f.name] = t.inOrder.PushBack(f)
	all.resize(f, f.request)
	if arrived := t.byResponse[parent]; arrived != nil {
		all.drop(arrived)
	}
	all.makeRoom(f.name.tenant)
	return true
}

// withdraw undoes add, for a flight that turns out to be another replica's.
func (all *flights) withdraw(f *Flight) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.drop(f)
	all.past.Remove(f.name)
}

// join counts a new reader of a flight. With no error and no flight, another replica may have it.
// isAlone says that none can, so that a name which is unknown here is never to be run.
func (all *flights) join(name flightName, isAlone bool) (*Flight, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if f := flightIn(all.byName[name]); f != nil {
		f.readers++
		return f, nil
	}
	if err, isPast := all.past.Get(name); isPast || !isAlone {
		return nil, err
	}
	all.past.Add(name, ErrNotFound)
	return nil, ErrNotFound
}

// cancel reports whether the flight is, or was, in this process.
func (all *flights) cancel(name flightName) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if f := flightIn(all.byName[name]); f != nil {
		all.drop(f)
	}
	return all.past.Contains(name)
}

func (all *flights) isEmpty() bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return len(all.byName) == 0
}

func (all *flights) where(matches func(flightName) bool) (found []*Flight) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for name, e := range all.byName {
		if matches(name) {
			found = append(found, flightIn(e))
		}
	}
	return found
}

// close stops the timers, and lets no more flights be shared.
func (all *flights) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.isClosed = true
	for _, e := range all.byName {
		if f := flightIn(e); f.expiry != nil {
			f.expiry.Stop()
		}
	}
}

// The methods below need the lock to be held.

func (all *flights) resize(f *Flight, by int64) {
	f.size += by
	all.tenants[f.name.tenant].bytes += by
	all.bytes += by
}

// drop ends a flight's turn, and keeps only its name.
func (all *flights) drop(f *Flight) {
	if f.isDropped {
		return
	}
	t := all.tenants[f.name.tenant]
	all.resize(f, -f.size)
	t.inOrder.Remove(all.byName[f.name])
	delete(t.byResponse, f.responseID)
	delete(all.byName, f.name)
	if t.inOrder.Len() == 0 {
		delete(all.tenants, f.name.tenant)
	}
	all.past.Add(f.name, ErrGone)
	f.isDropped, f.first, f.events = true, f.length(), nil
	f.cancel(ErrEnded)
	f.watchAbsence()
	f.announce()
}

// makeRoom restores the limits after a tenant's flights have grown. When all
// tenants together have too much, the one that has the most gives way.
func (all *flights) makeRoom(tenant string) {
	for t := all.tenants[tenant]; t != nil; {
		needsBytes := t.bytes > all.tenantLimit.bytes
		if !needsBytes && t.inOrder.Len() <= all.tenantLimit.count || !all.shed(t, needsBytes) {
			break
		}
	}
	for all.bytes > all.limit.bytes || len(all.byName) > all.limit.count {
		if !all.shedFromLargest(all.bytes > all.limit.bytes) {
			break
		}
	}
}

func (all *flights) shedFromLargest(needsBytes bool) bool {
	var largest *tenantFlights
	var most int64
	for _, t := range all.tenants {
		has := int64(t.inOrder.Len())
		if needsBytes {
			has = t.bytes
		}
		if has > most && t.leastNeeded(needsBytes) != nil {
			largest, most = t, has
		}
	}
	return largest != nil && all.shed(largest, needsBytes)
}

// shed frees something of a tenant's, and reports whether there was anything.
func (all *flights) shed(t *tenantFlights, needsBytes bool) bool {
	f := t.leastNeeded(needsBytes)
	switch {
	case f == nil:
		return false
	case f.need(needsBytes) == needsItsEnd:
		sent := f.sent - f.first
		all.resize(f, -sizeOf(f.events[:sent]))
		f.events, f.first = slices.Clone(f.events[sent:]), f.sent
	default:
		all.drop(f)
	}
	return true
}

// A need is how much of a flight its reader is likely to need.
type need int

const (
	needsNothing  need = iota // all of it was sent, and has probably arrived
	needsItsEnd               // it is being read, and what was sent has probably arrived
	needsAllLater             // its reader is away
	needsAllNow
)

func (f *Flight) need(needsBytes bool) need {
	isRead := f.readers > 0 || time.Since(f.remoteSeenAt) < remotePresence
	switch {
	case isRead && needsBytes && f.sent > f.first:
		return needsItsEnd
	case isRead:
		return needsAllNow
	case f.hasEnded && f.unsent == 0:
		return needsNothing
	}
	return needsAllLater
}

// leastNeeded returns the oldest of the flights that can best give way, or nil if none can.
func (t *tenantFlights) leastNeeded(needsBytes bool) (found *Flight) {
	least := needsAllNow
	for e := t.inOrder.Front(); e != nil && least > needsNothing; e = e.Next() {
		if n := flightIn(e).need(needsBytes); n < least {
			found, least = flightIn(e), n
		}
	}
	return found
}
