package codex

import (
	"crypto/sha256"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// maxThreads bounds the threads that are remembered. A thread whose last
	// request got an ordinary answer takes no room.
	maxThreads = 10_000

	// maxSummarized bounds the threads whose notices are remembered past a summary.
	maxSummarized = 1024
	// forgetAfter is longer than any delay that Codex is asked to wait. A request
	// that comes later than this is no retry, so it starts a new count.
	forgetAfter = 2 * maxDelay
)

// A threadKey names a thread of one tenant. It is a digest, because clients choose the ids.
type threadKey [sha256.Size]byte

// keyOf returns the key of a tenant's thread.
func keyOf(tenant, thread string) threadKey {
	ofTenant := sha256.Sum256([]byte(tenant))
	return sha256.Sum256(append(ofTenant[:], thread...))
}

// Threads remembers what has just gone wrong in each thread. Codex opens a new
// socket after every failure, so a socket cannot hold this. The zero value is
// ready, and it is safe for concurrent use.
type Threads struct {
	mu       sync.Mutex
	troubles *simplelru.LRU[threadKey, trouble]
	told     *simplelru.LRU[threadKey, Told] // by the notices that a summary has replaced
	rescues  *simplelru.LRU[threadKey, int]  // how many in a row have come right after the last
}

type trouble struct {
	failures int  // in a row
	wasEmpty bool // the last answer was empty, and Codex was told to ask again
	at       time.Time
}

// failed counts a failure of a request that arrived at began, and returns how
// many the thread has now had in a row.
func (t *Threads) failed(key threadKey, began time.Time) int {
	return t.update(key, began, func(tr *trouble) { tr.failures++ }).failures
}

// hasFailed reports whether a request that arrived at began is a retry.
func (t *Threads) hasFailed(key threadKey, began time.Time) bool {
	return t.update(key, began, func(*trouble) {}).failures > 0
}

// forget starts a thread afresh, once Codex has had an answer or has been stopped.
func (t *Threads) forget(key threadKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.troubles != nil {
		t.troubles.Remove(key)
	}
}

func (t *Threads) update(key threadKey, began time.Time, change func(*trouble)) trouble {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.troubles == nil {
		t.troubles, _ = simplelru.NewLRU[threadKey, trouble](maxThreads, nil) // It fails only for a size below 1.
	}
	tr, _ := t.troubles.Get(key)
	if began.Sub(tr.at) > forgetAfter {
		tr = trouble{}
	}
	change(&tr)
	tr.at = time.Now()
	t.troubles.Add(key, tr)
	return tr
}

func (t *Threads) keepTold(key threadKey, told Told) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.told == nil {
		t.told, _ = simplelru.NewLRU[threadKey, Told](maxSummarized, nil) // It fails only for a size below 1.
	}
	t.told.Add(key, told)
}

func (t *Threads) toldBeforeSummary(key threadKey) (told Told) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.told != nil {
		told, _ = t.told.Get(key)
	}
	return told
}
