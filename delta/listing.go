package delta

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// takeListing learns from the items that the terminal event lists. completed
// means that the event calls the response complete.
func (s *Stream) takeListing(output rawjson.Value, completed bool) {
	entries := s.readListing(output)
	if len(entries) == 0 && len(s.sources.all) > 0 {
		s.repairs |= repair.ThinTerminal
	}
	s.recoverLostItems(len(entries))
	regrouped := map[string]bool{
		wire.Message:   s.sources.recoverRegrouped(wire.Message, entries),
		wire.Reasoning: s.sources.recoverRegrouped(wire.Reasoning, entries),
	}
	for i, src := range s.sources.sourcesOf(entries) {
		e := entries[i]
		if regrouped[e.kind] { // The client has had these words, so only the entry's other fields are news.
			if src == nil {
				continue
			}
			e.item.claims = nil
		}
		if src == nil {
			src = s.sources.create(e)
		}
		if !src.done && (completed || e.item.status == wire.Completed) {
			s.repairs |= repair.MissingDone
			e.finishes = true
		}
		s.takeItem(src, e)
	}
	// A message that was empty until now takes back its old place.
	slices.SortStableFunc(s.queue, func(a, b *source) int { return a.order - b.order })
}

// readListing returns an event for each item of the terminal event's output.
func (s *Stream) readListing(output rawjson.Value) []*event {
	var entries []*event
	for raw := range output.Elements() {
		e := &event{clues: clues{index: len(entries)}}
		e.readItem(listed, raw)
		if e.item != nil && len(entries) < wire.MaxItems {
			entries = append(entries, e)
			s.repairs |= e.repairs
		}
	}
	return entries
}

// sourcesOf returns the source of each entry, or nil where there is none. It
// admits one more rule on each pass, so that a weak match never takes a source
// from an entry with a better one.
func (m *matcher) sourcesOf(entries []*event) []*source {
	sources, byWords := make([]*source, len(entries)), m.indexByWords()
	for last, r := range rules {
		if r.scope != inTerminal || r.verdict != sameItem {
			continue
		}
		for i, e := range entries {
			if sources[i] != nil {
				continue
			}
			f := m.family(e.kind)
			among := candidates{f.oldestUnlisted(), f.byID[e.callID], f.byID[e.id], f.byIndex[e.index]}
			if alike := byWords[keyOf(f, e.kind, e.function, e.item.text())]; alike != nil {
				among[len(among)-1] = alike.oldestUnlisted()
			}
			sources[i] = m.choose(e, rules[:last+1], inTerminal, among)
			if sources[i] != nil {
				sources[i].listed = true
			}
		}
	}
	return sources
}

func (f *family) oldestUnlisted() *source {
	return f.oldest(&f.firstUnlisted, func(src *source) bool { return src.listed })
}

type wordsKey struct {
	family     *family
	words      string
	isNameless bool // among items with no words, this keeps nameless calls apart from real ones
}

// keyOf goes by a text without its white space, and of joined arguments by the first.
func keyOf(f *family, kind, name string, text []byte) wordsKey {
	if isCall(kind) {
		text = firstArguments(text)
	}
	return wordsKey{f, string(squeeze(text)), name == "" && isBlank(text)}
}

// indexByWords groups the sources by their text, which is the only way to find
// one in a list that has both new ids and another order.
func (m *matcher) indexByWords() map[wordsKey]*family {
	groups := map[wordsKey]*family{}
	for _, src := range m.all {
		key := keyOf(m.family(src.kind), src.kind, src.name, src.text())
		if groups[key] == nil {
			groups[key] = &family{}
		}
		groups[key].all = append(groups[key].all, src)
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
	sources := m.family(kind).all
	for _, src := range sources {
		if !src.isRepeat() {
			have = appendUnlessBlank(have, src.text())
		}
	}
	if len(said) == len(have) || !sameWords(slices.Concat(said...), slices.Concat(have...)) {
		return false
	}
	for _, src := range sources {
		src.damaged = false
	}
	return true
}

func appendUnlessBlank(texts [][]byte, text []byte) [][]byte {
	if isBlank(text) {
		return texts
	}
	return append(texts, text)
}
