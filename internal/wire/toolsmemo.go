package wire

import (
	"hash/maphash"
	"sync/atomic"
)

// memoSeed is secret, so no client can aim at the 64-bit digest of another's list.
var memoSeed = maphash.MakeSeed()

// A ToolsMemo remembers the lists of tools that have passed one check. Clients send the same list
// with every turn, and reading hundreds of tools takes far longer than hashing them. Its space is
// fixed: a new list replaces whatever had its slot. The zero value is ready, and it is safe for concurrent use.
type ToolsMemo struct{ slots [1024]atomic.Uint64 }

// Passes returns the result of check, which it skips if the list has passed lately.
func (m *ToolsMemo) Passes(list []byte, check func() bool) bool {
	digest := maphash.Bytes(memoSeed, list)
	slot := &m.slots[digest%uint64(len(m.slots))]
	if slot.Load() == digest {
		return true
	}
	passed := check()
	if passed {
		slot.Store(digest)
	}
	return passed
}
