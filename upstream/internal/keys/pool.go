// Package keys chooses the operator's key for a call to an upstream: one of
// several (pool.go), or the token that a command prints (command.go).
package keys

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/statefuld/statefuld/internal/failure"
)

const (
	usualRest   = time.Minute // where the upstream names no delay
	longestRest = time.Hour
	maxRests    = 256 // of one key, since clients choose the names of models
)

// A Key is one of a pool. It is safe for concurrent use.
type Key struct {
	Secret string
	Number int    // its place in the pool, from 1, by which people are told of it
	Mark   string // a digest that is put on the reasoning made under it, and that clients keep

	rests *lru.Cache[string, Rest] // by the model, or by "" for all models
}

// A Rest is a time during which a key is passed over.
type Rest struct {
	Until time.Time
	Cause *failure.Upstream
}

// A Pool is the keys of one upstream.
type Pool []*Key

// NewPool returns a pool of some distinct keys.
func NewPool(secrets []string) (pool Pool) {
	for i, secret := range secrets {
		digest := sha256.Sum256([]byte("statefuld key mark " + secret))
		rests, _ := lru.New[string, Rest](maxRests) // The only error is for a size that is not positive.
		pool = append(pool, &Key{Secret: secret, Number: i + 1, Mark: hex.EncodeToString(digest[:4]), rests: rests})
	}
	return pool
}

// For returns the keys in the order in which a thread uses them. The key with the given mark comes first.
// The others are ranked by rendezvous hashing, so every replica finds the same order, whatever
// the order of the pool, and a new key takes only its own share of the threads.
func (p Pool) For(thread, mark string) Pool {
	scores, name := make([][sha256.Size]byte, len(p)+1), sha256.Sum256([]byte(thread))
	for _, key := range p {
		if key.Mark != mark {
			scores[key.Number] = sha256.Sum256(append(name[:], key.Secret...))
		}
	}
	return slices.SortedFunc(slices.Values(p), func(a, b *Key) int { return bytes.Compare(scores[a.Number][:], scores[b.Number][:]) })
}

// FirstAwake returns the first key that does not rest for a model, or nil.
func (p Pool) FirstAwake(model string) *Key {
	for _, key := range p {
		if key.RestFor(model).Cause == nil {
			return key
		}
	}
	return nil
}

// MostHopeful returns the key that is likely to work soonest for a model. A limit
// passes by itself, whereas a key that is spent or refused waits for a person.
func (p Pool) MostHopeful(model string) *Key {
	return slices.MinFunc(p, func(a, b *Key) int {
		first, second := a.RestFor(model), b.RestFor(model)
		return cmp.Or(cmp.Compare(first.gravity(), second.gravity()), first.Until.Compare(second.Until))
	})
}

func (r Rest) gravity() int {
	if r.Cause != nil && failure.IsLasting(r.Cause) {
		return 1
	}
	return 0
}

// Rest has the key passed over for a model, or for all if that is "", for as long as the failure asks.
func (k *Key) Rest(model string, cause *failure.Upstream) (length time.Duration) {
	length = min(cmp.Or(max(cause.Delay, time.Until(cause.ResetsAt), 0), usualRest), longestRest)
	k.rests.Add(model, Rest{time.Now().Add(length), new(*cause)})
	return length
}

// Wake ends the rests that keep the key from a model.
func (k *Key) Wake(model string) {
	k.rests.Remove("")
	k.rests.Remove(model)
}

// RestFor returns the rest that keeps the key from a model, or the zero value.
func (k *Key) RestFor(model string) Rest {
	forAll, _ := k.rests.Peek("")
	forModel, _ := k.rests.Peek(model)
	return longestOf(forAll, forModel)
}

// LongestRest returns the key's longest rest for any model, or the zero value.
func (k *Key) LongestRest() Rest { return longestOf(k.rests.Values()...) }

func longestOf(rests ...Rest) (longest Rest) {
	for _, rest := range rests {
		if rest.Until.After(longest.Until) && time.Now().Before(rest.Until) {
			longest = rest
		}
	}
	return longest
}
