package prefix

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/wire"
)

// An itemsMark tells whether a later list begins with the same items. The digest has the last
// word, but is slow to check, so one of two quick hashes nearly always answers in its place.
type itemsMark struct {
	count   int
	outline uint64 // of all the items

	// These cover the items from this position on, and grow by only the new ones.
	from   int
	raw    uint64 // of their bytes
	digest wire.Digest
}

// markItems starts a mark. A stored item is never edited, so there the last few are enough:
// leaving out or summarizing any earlier item moves them.
func markItems(items []wire.Item, coversAll bool) itemsMark {
	const lastFew = 2
	var m itemsMark
	if !coversAll {
		m.from = max(0, len(items)-lastFew)
		m.count = m.from
	}
	return m.extendedTo(items)
}

// extendedTo returns the mark of a list that begins with m's items.
func (m itemsMark) extendedTo(items []wire.Item) itemsMark {
	added := items[m.count:]
	return itemsMark{count: len(items), outline: outlineOf(items), from: m.from, raw: rawHashOf(m.raw, added), digest: digestOf(m.digest, added)}
}

// begins reports whether a list begins with m's items. isStored says that the store has kept them since.
func (m itemsMark) begins(items []wire.Item, isStored bool) bool {
	if len(items) < m.count {
		return false
	}
	covered := items[m.from:m.count]
	if isStored && outlineOf(items[:m.count]) == m.outline || !isStored && rawHashOf(0, covered) == m.raw {
		return true
	}
	return digestOf(wire.Digest{}, covered) == m.digest
}

// outlineOf hashes the items' lengths, and the ends of a few of them. That shows whether any have moved.
func outlineOf(items []wire.Item) uint64 {
	const samples, sampleSize, prime = 8, 1024, 1099511628211
	var sum uint64
	for _, item := range items {
		sum = sum*prime + uint64(len(item.JSON))
	}
	for i := len(items) - 1; i >= 0; i -= len(items)/samples | 1 { // An odd stride meets questions and answers alike.
		text := items[i].JSON
		sum = mix(sum, maphash.Bytes(seed, text[max(0, len(text)-sampleSize):]))
	}
	return sum
}

func rawHashOf(sum uint64, items []wire.Item) uint64 {
	for _, item := range items {
		sum = mix(sum, maphash.Bytes(seed, item.JSON))
	}
	return sum
}

func digestOf(d wire.Digest, items []wire.Item) wire.Digest {
	for _, item := range items {
		d = d.Then(item.JSON)
	}
	return d
}

// lastAnswerIn returns where the last run of items that a model made starts, or -1.
func lastAnswerIn(items []wire.Item) int {
	start := -1
	for i, item := range slices.Backward(items) {
		if isModels(item) {
			start = i
		} else if start >= 0 {
			break
		}
	}
	return start
}

// answersIn counts the runs of items that a model made.
func answersIn(items []wire.Item) (count int) {
	for start := lastAnswerIn(items); start >= 0; start = lastAnswerIn(items[:start]) {
		count++
	}
	return count
}

func isModels(item wire.Item) bool {
	h := wire.HeaderOf(item.JSON)
	return h.Role == "assistant" || h.Type == wire.Reasoning || h.Type == wire.ApprovalRequest || strings.HasSuffix(h.Type, "_call")
}
