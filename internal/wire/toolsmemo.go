package wire

import (
	"hash/maphash"
	"sync/atomic"
)

// goodToolLists has the digests of lists of tools that have passed their checks. Clients
// send the same list with every turn, and checking hundreds of tools takes far longer than
// hashing them. A digest has 64 bits and a secret seed, so no client can aim at another's.
var goodToolLists = digestSet{seed: maphash.MakeSeed()}

// A digestSet remembers recent byte strings in a fixed space. A new one replaces whatever had its slot.
type digestSet struct {
	seed  maphash.Seed
	slots [1024]atomic.Uint64
}

// unlessKnown runs check, unless b has passed it lately.
func (s *digestSet) unlessKnown(b []byte, check func() error) error {
	digest := maphash.Bytes(s.seed, b)
	slot := &s.slots[digest%uint64(len(s.slots))]
	if slot.Load() == digest {
		return nil
	}
	err := check()
	if err == nil {
		slot.Store(digest)
	}
	return err
}
