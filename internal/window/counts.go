package window

import (
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/statefuld/statefuld/internal/wire"
)

const maxCounts = 1 << 15

// Counts remembers how many tokens the upstream counted for the call that answered
// in each recent response. The zero value is ready, and it is safe for concurrent use.
type Counts struct {
	once   sync.Once
	tokens *lru.Cache[countKey, int]
}

type countKey struct {
	tenant   string
	response wire.ID
}

func (c *Counts) cache() *lru.Cache[countKey, int] {
	c.once.Do(func() { c.tokens, _ = lru.New[countKey, int](maxCounts) }) // It fails only for a size below 1.
	return c.tokens
}

// Keep records the tokens of a response's input and output.
func (c *Counts) Keep(tenant string, response wire.ID, tokens int) {
	c.cache().Add(countKey{tenant, response}, tokens)
}

// Recall returns what Keep recorded, or 0.
func (c *Counts) Recall(tenant string, response wire.ID) int {
	tokens, _ := c.cache().Get(countKey{tenant, response})
	return tokens
}

// Tokens returns the size of a request: the upstream's own count up to the last answer
// in it, and an estimate of the rest. countOf gives a response's count, or 0 if that is not known.
func Tokens[T Item](requestFields []byte, visible []T, countOf func(response wire.ID) int) int {
	for i, item := range slices.Backward(visible) {
		h := wire.HeaderOf(jsonOf(item))
		if roleOf(h) == Summary {
			break // Any earlier count is of a context that has shrunk since.
		}
		response, _, isOurs := wire.ParseItemID(h.ID)
		if !isOurs || roleOf(h) != Model {
			continue
		}
		if counted := countOf(response); counted > 0 {
			return counted + Estimate(visible[i+1:]...)
		}
		break
	}
	return EstimateText(requestFields) + Estimate(visible...)
}
