package delta

import (
	"bytes"
	"math/bits"

	"github.com/statefuld/statefuld/internal/repair"
)

// A clue is a set of the things by which an event can be known to be about a
// source. Upstreams omit, change and reuse each of them, so none decides alone.
// As a number, a set is its weight.
type clue uint8

const (
	byIndex clue = 1 << iota
	byText       // a whole text is related to the source's
	byID
	byCallID

	byAnyID = byID | byCallID
)

func (c clue) count() int { return bits.OnesCount8(uint8(c)) }

// A matcher finds the source that an event is about.
type matcher struct {
	notes  *notes
	kinds  map[string]*family
	latest *source

	speaker   *source // of the last event, if that was a delta for a known source
	spokeWith clues

	steady clue // seen to stay the same within an item, so a change means another item
	fickle clue // seen to change within an item, so a change means nothing
}

// A family is the sources of one kind, with the latest to use each clue.
type family struct {
	all      []*source
	waiting  int // all before this one are done
	unlisted int // all before this one are listed
	byName   map[string]*source
	byIndex  map[int]*source
}

func newMatcher(n *notes) matcher { return matcher{notes: n, kinds: map[string]*family{}} }

func (m *matcher) family(kind string) *family {
	f := m.kinds[kind]
	if f == nil {
		f = &family{byName: map[string]*source{}, byIndex: map[int]*source{}}
		m.kinds[kind] = f
	}
	return f
}

// sourceOf returns the source that a streamed event is about, which may be new.
func (m *matcher) sourceOf(e *event) *source {
	if src := m.speaker; src != nil && e.verb == textDelta && e.clues == m.spokeWith {
		return src // a run of deltas is matched only until it has shown what is steady
	}
	m.speaker = nil
	src := m.best(e, m.fits)
	if src != nil && e.verb == textDelta && !src.done {
		m.speaker, m.spokeWith = src, e.clues
	}
	if src == nil && m.namesLatestCall(e) {
		return m.latest
	} else if src == nil {
		src = m.create(e)
	}
	if e.index < 0 {
		m.notes.repairs |= repair.ItemIdentity
	}
	m.learn(src, e)
	return src
}

// namesLatestCall reports whether e has input for the latest call, whatever kind that is.
func (m *matcher) namesLatestCall(e *event) bool {
	if e.channel == nil || e.channel.list != "" || m.latest == nil || m.latest.kind == e.kind || !m.latest.isCall() || m.latest.done {
		return false
	}
	same, other := compare(m.latest, e)
	return same&byID != 0 && other == 0
}

// best returns the candidate that has most for it, among those that fit. On a
// tie it takes the one that is still going: for a whole item the oldest.
func (m *matcher) best(e *event, fits func(src *source, e *event, same, other clue) bool) *source {
	f := m.family(e.kind)
	if len(f.all) == 0 {
		return nil
	}
	oldest, newest := f.first(&f.waiting, func(src *source) bool { return src.done }), f.all[len(f.all)-1]
	if e.verb == listed {
		oldest = f.first(&f.unlisted, func(src *source) bool { return src.listed })
	}
	candidates := [...]*source{newest, f.byName[e.callID], f.byName[e.id], f.byIndex[e.index], oldest}
	if e.item != nil {
		candidates[0], candidates[4] = oldest, newest
	}
	var best *source
	var bestScore int
	for _, src := range candidates {
		if src == nil || src == best || e.function != "" && src.name != "" && e.function != src.name {
			continue
		}
		same, other := compare(src, e)
		if other &^= m.fickle; e.verb == listed {
			other &^= byIndex // the terminal output may have other items before it
		}
		score := 2*int(same) - 16*int(other) // a shared id says less than a clue that differs
		if !src.done {
			score++
		}
		if (best == nil || score > bestScore) && fits(src, e, same, other) {
			best, bestScore = src, score
		}
	}
	return best
}

// first returns the first source that has not passed, and moves the cursor to it.
func (f *family) first(cursor *int, passed func(*source) bool) *source {
	for ; *cursor < len(f.all); *cursor++ {
		if src := f.all[*cursor]; !passed(src) {
			return src
		}
	}
	return nil
}

// compare returns the clues that both have, split by whether they agree.
func compare(src *source, e *event) (same, other clue) {
	judge := func(c clue, known, agree bool) {
		if known && agree {
			same |= c
		} else if known {
			other |= c
		}
	}
	judge(byIndex, e.index >= 0 && src.index >= 0, e.index == src.index)
	judge(byCallID, e.callID != "" && src.callID != "", e.callID == src.callID)
	judge(byID, e.id != "" && (src.id != "" || src.alias != "" || e.id == src.callID),
		e.id == src.id || e.id == src.alias || e.id == src.callID) // llama.cpp's item_id is the call_id
	var said, have []byte
	if e.item != nil {
		said, have = e.item.text(), src.text()
	} else if e.verb == textDone && src.track(e.channel).current != nil {
		said, have = textOf(e.text), src.track(e.channel).current.value()
	}
	judge(byText, !isPlaceholder(said) && !isPlaceholder(have) && (e.item != nil || related(said, have)), related(said, have))
	return same, other
}

// fits reports whether a streamed event can be about src.
func (m *matcher) fits(src *source, e *event, same, other clue) bool {
	switch {
	case e.verb == itemAdded && src.announced: // only an exact repeat is not a new item
		return !src.done && other == 0 && same&^byText != 0
	case src.done:
		return fitsDone(src, e, same, other)
	case other&^byText == 0:
		return true
	case src.streamed && other&m.steady != 0 && (same&byText == 0 || src.isCall() && same&^byText == 0):
		return false
	}
	return same.count() >= other.count() || other.count() == 1 && src.announced || other == byID && src.isText()
}

// fitsDone reports whether an event is a latecomer or a repeat for a done source.
func fitsDone(src *source, e *event, same, other clue) bool {
	switch {
	case e.verb == textDelta:
		return other == 0 && (same&byID != 0 || same != 0 && src.isCall() || src.hollow || same != 0 && src.unheard())
	case e.verb != itemDone:
		return other == 0 && (same != 0 || e.verb == textDone)
	case other&byText != 0:
		return other == byText && (same&byCallID != 0 || same != 0 && src.announced)
	case other == 0:
		return same != 0 || src.announced
	}
	return same&byText != 0 && other&byCallID == 0 && same.count() > other.count()
}

func (m *matcher) create(e *event) *source {
	src := &source{notes: m.notes, kind: e.kind, index: -1}
	if m.latest != nil {
		src.serial = m.latest.serial + 1
	}
	if e.verb == itemAdded {
		src.twin = m.best(e, func(src *source, _ *event, same, other clue) bool {
			return src.done && other == 0 && same&byAnyID != 0
		})
	}
	f := m.family(e.kind)
	if f.byName[e.id] != nil || f.byIndex[e.index] != nil {
		m.notes.repairs |= repair.ItemIdentity
	}
	f.all, m.latest = append(f.all, src), src
	m.notes.size += int64(overhead + len(e.kind) + len(e.id) + len(e.callID) + len(e.function))
	return src
}

// learn notes what a match shows of the upstream's habits, and files src under
// the event's clues.
func (m *matcher) learn(src *source, e *event) {
	same, other := compare(src, e)
	m.steady |= same &^ byText
	if other &^= byText; other != 0 {
		m.fickle |= other
		m.notes.repairs |= repair.ItemIdentity
	}
	f := m.kinds[e.kind]
	if e.id != "" && e.id != src.alias && e.id != src.id {
		if f.byName[src.alias] == src && src.alias != src.id && src.alias != src.callID {
			delete(f.byName, src.alias) // or ids that rotate would fill the map
		}
		src.alias, f.byName[e.id] = e.id, src
	}
	if e.callID != "" && src.callID == "" {
		f.byName[e.callID] = src
	}
	if e.index >= 0 && src.index < 0 {
		src.index, f.byIndex[e.index] = e.index, src
	}
}

// list returns the source of each item of the terminal output, nil where there
// is none. Gateways often build that output anew, so after the items that kept
// an id have found their sources, the rest go by text and order.
func (m *matcher) list(output []*event) []*source {
	byIDs := func(src *source, _ *event, same, other clue) bool {
		return !src.listed && same&byAnyID != 0 && same > other
	}
	byOrder := func(src *source, _ *event, same, other clue) bool {
		if src.listed {
			return same&byAnyID != 0 && other == 0
		}
		return other&byText == 0 || other&byCallID == 0 && (same != 0 || !src.done)
	}
	sources := make([]*source, len(output))
	for _, fits := range []func(*source, *event, clue, clue) bool{byIDs, byOrder} {
		for i, e := range output {
			if sources[i] != nil {
				continue
			}
			if sources[i] = m.best(e, fits); sources[i] != nil {
				sources[i].listed = true
			}
		}
	}
	return sources
}

// regrouped reports whether the terminal output has the words of a kind that
// were streamed, but in another number of items.
func (m *matcher) regrouped(kind string, output []*event) bool {
	var said, have []byte
	surplus := 0
	for _, e := range output {
		if text := e.item.text(); e.kind == kind && len(text) > 0 {
			said, surplus = append(said, text...), surplus+1
		}
	}
	for _, src := range m.family(kind).all {
		if text := src.text(); len(text) > 0 && !src.repeatsTwin() {
			have, surplus = append(have, text...), surplus-1
		}
	}
	return surplus != 0 && bytes.Equal(squeeze(said), squeeze(have))
}

// repeatsTwin reports whether the source is an earlier one sent again.
func (src *source) repeatsTwin() bool {
	return src.twin != nil && (bytes.Equal(src.text(), src.twin.text()) || isPlaceholder(src.text()))
}
