package window

import (
	"hash/maphash"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/statefuld/statefuld/internal/wire"
)

const maxCuts = 1 << 15

// cutSeed is secret, so that no client can make two contexts that share a digest.
var cutSeed = maphash.MakeSeed()

// Cuts remembers where contexts were cut. The zero value is ready, and it is safe for concurrent use.
//
// A cut is kept under the whole context that needed it, and serves every context that starts
// with that one. A branch from an earlier turn may well fit, so it does not get the cut.
type Cuts struct {
	once  sync.Once
	known *lru.Cache[cutKey, knownCut]
}

type cutKey struct {
	tenant string
	digest uint64 // of a model's name and a context
}

// A knownCut is a cut that worked, with the estimated sizes of the request that it left.
type knownCut struct {
	cut
	reserved, itemTokens int
}

// suits reports whether the cut is fair to a request. It is not if it made
// room for instructions, tools or an answer that are now much smaller.
func (k knownCut) suits(r Request) bool { return k.reserved-r.reserved() <= k.itemTokens }

func (c *Cuts) cache() *lru.Cache[cutKey, knownCut] {
	c.once.Do(func() { c.known, _ = lru.New[cutKey, knownCut](maxCuts) }) // It fails only for a size below 1.
	return c.known
}

// recall returns the cut of the longest prefix that has one.
func (c *Cuts) recall(prefixes []cutKey) (knownCut, bool) {
	for _, key := range slices.Backward(prefixes) {
		if known, found := c.cache().Get(key); found {
			return known, true
		}
	}
	return knownCut{}, false
}

// prefixKeys returns a key for each prefix of a context, from the empty one to the whole.
// It goes by what the items say: a replayed item gets a new id, and a stored one loses its credentials.
func prefixKeys(tenant, model string, items []wire.Item) []cutKey {
	var h maphash.Hash
	h.SetSeed(cutSeed)
	maphash.WriteComparable(&h, model)
	keys := append(make([]cutKey, 0, len(items)+1), cutKey{tenant, h.Sum64()})
	for _, item := range items {
		for name, value := range wire.WithoutCredentials(item.JSON).Members() {
			if string(name) != "id" && string(name) != "status" {
				h.Write(name)
				h.Write(value)
			}
		}
		h.WriteByte(0)
		keys = append(keys, cutKey{tenant, h.Sum64()})
	}
	return keys
}
