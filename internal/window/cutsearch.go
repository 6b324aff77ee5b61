package window

import (
	"slices"

	"github.com/statefuld/statefuld/internal/wire"
)

// A Request is what a cut depends on, apart from the context.
type Request struct {
	Tenant       string
	Model        string // the one that reads the context, which may be a fallback
	FieldTokens  int    // an estimate of the instructions, the tools and the other fields
	AnswerTokens int    // the limit on the answer, for which some upstreams set room aside
}

// reserved is the most room that the request may take from its items.
func (r Request) reserved() int { return r.FieldTokens + r.AnswerTokens }

// A Truncation is one turn's search for a cut at which its context fits.
// No model's window is known, so it goes by the upstream's refusals.
type Truncation struct {
	cuts    *Cuts
	key     cutKey // of the whole context
	items   []wire.Item
	request Request

	cutter   *cutter // nil until a cut is needed, which for most contexts is never
	at       cut
	refusals int
}

// Truncate starts a search at the cut that an earlier turn of the context needed, if there was one.
func Truncate(cuts *Cuts, r Request, items []wire.Item) *Truncation {
	keys := prefixKeys(r.Tenant, r.Model, items)
	t := &Truncation{cuts: cuts, key: keys[len(items)], items: items, request: r}
	if known, found := cuts.recall(keys); found && known.suits(r) {
		t.cutter = newCutter(items)
		// The result of a call from before the cut may have come since, and has then joined the steps between them.
		if slices.Contains(t.cutter.Starts, known.from) {
			t.at = known.cut
		}
	}
	return t
}

// Items returns what the model is to read.
func (t *Truncation) Items() []wire.Item {
	if t.at == (cut{}) {
		return t.items
	}
	return t.cutter.apply(t.at)
}

// CutDeeper is for when Items has been refused for its size. It reports whether any more
// could be left out. excess is how many times too large the upstream found it, or 0 if it did not say.
func (t *Truncation) CutDeeper(excess float64) bool {
	if len(t.items) == 0 {
		return false
	}
	if t.cutter == nil {
		t.cutter = newCutter(t.items)
	}
	t.refusals++
	room, parts := t.cutter.size(t.at), 2
	if excess > 1 {
		room = roomFor(room, t.request.FieldTokens, excess)
	} else if t.refusals > 2 {
		parts = 3 // The context is far too large, and each refusal costs an upload.
	}
	at, found := t.cutter.deeper(t.at, room, parts)
	if found {
		t.at = at
	}
	return found
}

// roomFor returns how many tokens of items may fit, when these beside some fields were so many times too large.
func roomFor(items, fields int, excess float64) int {
	// The estimate of the fields may be far too high, and one more refusal is better than
	// a history lost for nothing. So the items keep at least a quarter of their share.
	return max(int(float64(items+fields)/excess)-fields, int(float64(items)/excess/4))
}

// Remember is for when Items has been answered. The turns that continue this context will start from its cut.
func (t *Truncation) Remember() {
	if t.refusals > 0 {
		t.cuts.cache().Add(t.key, knownCut{cut: t.at, reserved: t.request.reserved(), itemTokens: t.cutter.size(t.at)})
	}
}
