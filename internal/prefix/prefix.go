// Package prefix tells why a provider's prompt cache missed. Such a cache holds only while
// each prompt of a thread begins as the last one did, so this names the first part that does not.
// It keeps only hashes, and only in this process. With nothing to compare, it says nothing.
package prefix

import (
	"hash/maphash"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/statefuld/statefuld/internal/wire"
)

// The parts of a prompt. If several have changed, the first of these is named.
const (
	Model        = "model"
	Instructions = "instructions"
	Tools        = "tools"
	Settings     = "settings"
	Items        = "items"
)

// maxMarks bounds the memory at about 10 MB. A turn leaves up to three marks.
const maxMarks = 1 << 15

// seed is secret, so that no client can aim at the hash of another's key.
var seed = maphash.MakeSeed()

// Memory has the marks of recent prompts. The zero value is ready, and it is safe for concurrent use.
type Memory struct {
	once  sync.Once
	marks *lru.Cache[uint64, mark]
}

// A mark is what is kept of a prompt.
type mark struct {
	head  head
	items itemsMark
}

// A key says which prompt a mark is of. It has the tenant, and one of the other groups.
type key struct {
	tenant string

	response string // the last prompt of this response
	childOf  string // the last prompt of the latest turn that continued this response

	thread string      // the last prompt of this thread,
	digest wire.Digest // or an earlier one, which had these items
}

func (m *Memory) cache() *lru.Cache[uint64, mark] {
	m.once.Do(func() { m.marks, _ = lru.New[uint64, mark](maxMarks) }) // It fails only for a size below 1.
	return m.marks
}

// Place says where a turn stands among a tenant's others.
type Place struct {
	Tenant string
	// Parent is the response that the turn continues, and Response its own, if a turn can continue that.
	Parent, Response string
	// Thread names turns that follow each other with no Parent: a conversation's, or those of a client that Resends.
	Thread string
	// Resends says that the client may send its whole history again, and not byte for byte.
	Resends bool
}

// A Watch follows the prompts of one turn. It is for one goroutine, and a nil one notices nothing.
type Watch struct {
	memory *Memory
	place  Place

	last    mark
	hasLast bool
	// isLatest says that no other prompt can have come since last. A thread's may have gone to another replica.
	isLatest bool
	changed  string
}

// Watch begins a turn. It returns nil for one that neither follows another, nor can be followed.
func (m *Memory) Watch(p Place) *Watch {
	if p.Parent == "" && p.Response == "" && p.Thread == "" {
		return nil
	}
	w := &Watch{memory: m, place: p}
	if p.Parent != "" {
		w.last, w.isLatest = w.recall(key{response: p.Parent})
	}
	if w.hasLast = w.isLatest; w.isLatest {
		w.keepForChildren(w.last) // A turn such as a prewarm calls no model, and leaves the provider's cache as it was.
	} else if p.Thread != "" {
		w.last, w.hasLast = w.recall(key{thread: p.Thread})
	}
	return w
}

// Changed returns the first change that the turn's prompts have had, or "".
func (w *Watch) Changed() string {
	if w == nil {
		return ""
	}
	return w.changed
}

// Note takes a prompt that a provider has accepted.
func (w *Watch) Note(p Prompt) {
	if w == nil {
		return
	}
	now, changed := w.compare(p)
	if w.changed == "" && !w.isRetry(now) {
		w.changed = changed
	}
	if p.IsAside {
		return
	}
	w.last, w.hasLast, w.isLatest = now, true, true
	w.keepForChildren(now)
	if w.place.Parent != "" && !w.place.Resends {
		w.keep(key{childOf: w.place.Parent}, now)
	}
	if w.place.Thread != "" {
		w.keep(key{thread: w.place.Thread}, now)
	}
	if w.place.Resends {
		w.keep(key{thread: w.place.Thread, digest: now.items.digest}, now)
	}
}

func (w *Watch) compare(p Prompt) (now mark, changed string) {
	now.head = headOf(p)
	// The store has put the context together, unless the client may have sent all of it again.
	isStored := w.isLatest || !w.place.Resends
	if w.hasLast && w.last.items.begins(p.Items, isStored) {
		now.items = w.last.items.extendedTo(p.Items)
		if !w.isLatest && answersIn(p.Items[w.last.items.count:]) > 1 {
			return now, "" // Another replica has served the thread since, and has told of any change.
		}
		return now, w.last.head.changeTo(now.head)
	}
	now.items = markItems(p.Items, w.place.Resends)
	if !w.hasLast {
		return now, ""
	}
	if changed = w.last.head.changeTo(now.head); changed == "" && !w.isBranch(p.Items) {
		changed = Items
	}
	return now, changed
}

// isRetry reports whether an earlier turn with the same parent had this very prompt, and so has told of its change.
func (w *Watch) isRetry(now mark) bool {
	sibling, found := w.recall(key{childOf: w.place.Parent})
	return found && sibling.head == now.head && sibling.items.outline == now.items.outline
}

// isBranch reports whether a client has gone back to an earlier answer of its thread, and goes on from there.
func (w *Watch) isBranch(items []wire.Item) bool {
	start := lastAnswerIn(items)
	if !w.place.Resends || start < 0 {
		return false
	}
	_, found := w.recall(key{thread: w.place.Thread, digest: digestOf(wire.Digest{}, items[:start])})
	return found && start > 0
}

func (w *Watch) keepForChildren(m mark) {
	if w.place.Response != "" {
		w.keep(key{response: w.place.Response}, m)
	}
}

func (w *Watch) keep(k key, m mark) { w.memory.cache().Add(w.hash(k), m) }

func (w *Watch) recall(k key) (mark, bool) { return w.memory.cache().Get(w.hash(k)) }

// hash makes a key small, since clients choose the names in it.
func (w *Watch) hash(k key) uint64 {
	k.tenant = w.place.Tenant
	return maphash.Comparable(seed, k)
}
