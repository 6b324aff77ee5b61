package turn

import (
	"crypto/sha256"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
)

const maxUnusedSummaries, maxUnusedSummarySize = 512, 64 << 10

// A summaryKey is a digest of a tenant, and of a question that asks for a summary.
type summaryKey [sha256.Size]byte

// unusedSummaries holds the summaries that have been paid for, until their turn is saved. If the
// turn fails first, as at a rate limit, its client sends the same request again, and that finds them.
type unusedSummaries struct {
	once  sync.Once
	texts *lru.Cache[summaryKey, string]
}

func (u *unusedSummaries) cache() *lru.Cache[summaryKey, string] {
	u.once.Do(func() { u.texts, _ = lru.New[summaryKey, string](maxUnusedSummaries) }) // It fails only for a size below 1.
	return u.texts
}

// keyOf leaves out the fields that do not change a summary, some of which differ in each try.
func (p *prompt) keyOf(q *question) summaryKey {
	h := sha256.New()
	write := func(part []byte) {
		h.Write(part)
		h.Write([]byte{0})
	}
	write([]byte(p.tenant))
	write(q.fields.Get("model"))
	write(q.fields.Get("instructions"))
	for _, item := range q.context {
		write(item.JSON)
	}
	return summaryKey(h.Sum(nil))
}

func (p *prompt) keepSummary(q *question, summary string) {
	if len(summary) <= maxUnusedSummarySize {
		key := p.keyOf(q)
		p.memory.summaries.cache().Add(key, summary)
		p.summaries = append(p.summaries, key)
	}
}

// recallSummary returns "" if no turn that failed has left an answer to the question.
func (p *prompt) recallSummary(q *question) string {
	key := p.keyOf(q)
	summary, found := p.memory.summaries.cache().Get(key)
	if found {
		p.summaries = append(p.summaries, key)
	}
	return summary
}

// forgetSummaries is for when the turn has been saved.
func (p *prompt) forgetSummaries() {
	for _, key := range p.summaries {
		p.memory.summaries.cache().Remove(key)
	}
}
