package delta

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// takeFinalOutput learns from the items that the terminal event lists. completed
// means that the event calls the response complete.
func (r *Repairer) takeFinalOutput(output rawjson.Value, completed bool) {
	entries, known := r.readFinalOutput(output), r.items.known()
	if len(entries) == 0 && len(known) > 0 {
		r.step.repairs |= repair.ThinTerminal
	}
	r.recoverLostItems(len(entries))
	regrouped := map[string]bool{
		wire.Message:   r.items.recoverRegrouped(wire.Message, entries),
		wire.Reasoning: r.items.recoverRegrouped(wire.Reasoning, entries),
	}
	for i, up := range r.items.itemsOf(entries) {
		e := entries[i]
		if regrouped[e.kind] { // The client has had these words, so only the entry's other fields are news.
			if up == nil {
				continue
			}
			e.item.claims = nil
		}
		if up == nil {
			up = r.items.create(e)
		}
		if !up.done && (completed || e.item.status == wire.Completed) {
			r.step.repairs |= repair.MissingDone
			e.finishes = true
		}
		r.takeItem(up, e)
	}
	// A message that was empty until now takes back its old place.
	slices.SortStableFunc(r.step.queue, func(a, b *Output) int { return a.order - b.order })
}

// readFinalOutput returns an event for each item of the terminal event's output.
func (r *Repairer) readFinalOutput(output rawjson.Value) []*event {
	var entries []*event
	for raw := range output.Elements() {
		e := &event{identifiers: identifiers{index: len(entries)}}
		e.readItem(listed, raw)
		if e.item != nil && len(entries) < wire.MaxItems {
			entries = append(entries, e)
			r.step.repairs |= e.repairs
		}
	}
	return entries
}

// itemsOf returns the item of each entry, or nil where there is none. It
// admits one more rule on each pass, so that a weak match never takes an item
// from an entry with a better one.
func (m *matcher) itemsOf(entries []*event) []*upstreamItem {
	items, byWords := make([]*upstreamItem, len(entries)), m.indexByWords()
	for last, r := range rules {
		if r.scope != inTerminal || r.verdict != sameItem {
			continue
		}
		for i, e := range entries {
			if items[i] != nil {
				continue
			}
			f := m.family(e.kind)
			among := candidates{f.oldestUnlisted(), f.byID[e.callID], f.byID[e.id], f.byIndex[e.index]}
			if alike := byWords[keyOf(f, e.kind, e.function, e.item.text())]; alike != nil {
				among[len(among)-1] = alike.oldestUnlisted()
			}
			items[i] = m.choose(e, rules[:last+1], inTerminal, among)
			if items[i] != nil {
				items[i].listed = true
			}
		}
	}
	return items
}

func (f *family) oldestUnlisted() *upstreamItem {
	return f.oldest(&f.firstUnlisted, func(up *upstreamItem) bool { return up.listed })
}

type wordsKey struct {
	family     *family
	words      [sha256.Size]byte // a digest, since a text may be large
	isNameless bool              // among items with no words, this keeps nameless calls apart from real ones
}

// keyOf goes by a text without its white space, and of joined arguments by the first.
func keyOf(f *family, kind, name string, text []byte) wordsKey {
	if isCall(kind) {
		text = firstArguments(text)
	}
	digest := sha256.New()
	for word := range bytes.FieldsSeq(text) {
		digest.Write(word)
	}
	return wordsKey{f, [sha256.Size]byte(digest.Sum(nil)), name == "" && isBlank(text)}
}

// indexByWords groups the items by their text, which is the only way to find
// one in a list that has both new ids and another order.
func (m *matcher) indexByWords() map[wordsKey]*family {
	groups := map[wordsKey]*family{}
	for _, up := range m.all {
		key := keyOf(m.family(up.kind), up.kind, up.name, up.Text())
		if groups[key] == nil {
			groups[key] = &family{}
		}
		groups[key].all = append(groups[key].all, up)
	}
	return groups
}

// recoverRegrouped reports whether the entries of a kind have the words that were
// streamed, but in another number of items. That also proves those words undamaged.
func (m *matcher) recoverRegrouped(kind string, entries []*event) bool {
	var said, have [][]byte
	for _, e := range entries {
		if e.kind == kind {
			said = appendUnlessBlank(said, e.item.textWithoutThought())
		}
	}
	items := m.family(kind).all
	for _, up := range items {
		if !up.isRepeat() {
			have = appendUnlessBlank(have, up.Text())
		}
	}
	if len(said) == len(have) || !sameWords(slices.Concat(said...), slices.Concat(have...)) {
		return false
	}
	for _, up := range items {
		up.damaged = false
	}
	return true
}

func appendUnlessBlank(texts [][]byte, text []byte) [][]byte {
	if isBlank(text) {
		return texts
	}
	return append(texts, text)
}
