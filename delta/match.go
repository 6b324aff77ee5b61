package delta

import (
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// A matcher holds a stream's sources, and finds the one that an event is about.
// It puts only a few candidates to the [rules], so the cost of an event does not
// grow with the number of items.
type matcher struct {
	ledger   *ledger
	habits   habits
	families map[string]*family
	all      []*source // in the order in which they began
	latest   *source   // the last that the upstream itself began

	// While deltas come with the same clues, they go to the same source unexamined.
	run      *source
	runClues clues
}

// A family is the sources that can be mistaken for each other: all calls, or the
// items of one other kind. Its maps hold the latest source to use each identifier.
type family struct {
	all     []*source
	byID    map[string]*source // by item id and by call id
	byIndex map[int]*source

	firstUnfinished, firstUnlisted int // where to resume the search for each
}

func (m *matcher) family(kind string) *family {
	if isCall(kind) {
		kind = wire.FunctionCall
	}
	if m.families[kind] == nil {
		m.families[kind] = &family{byID: map[string]*source{}, byIndex: map[int]*source{}}
	}
	return m.families[kind]
}

func (f *family) newest() *source {
	if len(f.all) == 0 {
		return nil
	}
	return f.all[len(f.all)-1]
}

// oldest returns the first source that is not to be skipped, and moves the cursor to it.
func (f *family) oldest(cursor *int, skip func(*source) bool) *source {
	for ; *cursor < len(f.all); *cursor++ {
		if src := f.all[*cursor]; !skip(src) {
			return src
		}
	}
	return nil
}

// sourceOf returns the source that a streamed event is about, which may be new.
func (m *matcher) sourceOf(e *event) *source {
	if m.run != nil && e.verb == textDelta && e.clues == m.runClues {
		return m.run
	}
	m.run = nil
	src := m.choose(e, rules, inStream, m.candidates(e))
	if src == nil {
		src = m.create(e)
	} else if e.verb == textDelta && !src.done {
		// A new source starts no run, since its second delta shows which identifiers are steady.
		m.run, m.runClues = src, e.clues
	}
	m.learn(src, e)
	return src
}

// candidates are the sources worth comparing with an event. Some may be nil. Of
// two that the same rule accepts, the earlier wins.
type candidates [6]*source

func (m *matcher) candidates(e *event) candidates {
	f := m.family(e.kind)
	unfinished := f.oldest(&f.firstUnfinished, func(src *source) bool { return src.done })
	if e.item != nil { // Items are finished in the order in which they began.
		return candidates{unfinished, f.byID[e.callID], f.byID[e.id], f.byIndex[e.index], f.newest()}
	}
	var reasoning *source
	if e.kind == wire.Message {
		reasoning = m.family(wire.Reasoning).newest()
	}
	return candidates{f.newest(), f.byID[e.callID], f.byID[e.id], f.byIndex[e.index], unfinished, reasoning}
}

// choose returns the candidate that the earliest of the rules accepts, or nil.
func (m *matcher) choose(e *event, rules []rule, scope scope, among candidates) *source {
	var chosen *source
	for _, src := range among {
		if src == nil || src == chosen {
			continue
		}
		ev := m.examine(src, e)
		for i, r := range rules {
			if r.scope != scope || !r.applies(ev) {
				continue
			}
			if r.verdict == sameItem {
				chosen, rules = src, rules[:i] // Only an earlier rule can do better.
			}
			break
		}
	}
	return chosen
}

func (m *matcher) examine(src *source, e *event) evidence {
	ev := m.habits.interpret(compareClues(src, e))
	if e.verb == listed && ev.index == differs {
		ev.index = unknown // The list may have more or fewer items before this one.
	}
	ev.compareText()
	return ev
}

// create starts a source for an event that is about no known one.
func (m *matcher) create(e *event) *source {
	f, original := m.family(e.kind), m.possibleOriginal(e)
	if f.byID[e.id] != nil || f.byIndex[e.index] != nil {
		m.ledger.repairs |= repair.ItemIdentity
	}
	m.latest = m.add(&source{kind: e.kind, order: len(m.all), repeat: repeat{of: original}})
	m.ledger.size += int64(len(e.kind) + len(e.id) + len(e.callID) + len(e.function))
	return m.latest
}

// add makes a source one of the stream's.
func (m *matcher) add(src *source) *source {
	src.ledger, src.index = m.ledger, -1
	f := m.family(src.kind)
	f.all, m.all = append(f.all, src), append(m.all, src)
	m.ledger.size += overhead
	return src
}

// possibleOriginal returns the source that a new item may turn out to repeat: one
// whose ids it is announced with, or a thought that has just come between tags.
func (m *matcher) possibleOriginal(e *event) *source {
	f := m.family(e.kind)
	if newest := f.newest(); newest != nil && newest.thoughtOf != nil {
		return newest
	}
	if e.verb != itemAdded {
		return nil
	}
	for _, src := range []*source{f.byID[e.callID], f.byID[e.id]} {
		if src == nil {
			continue
		}
		if ev := m.examine(src, e); ev.consistent() && ev.name != differs {
			return src
		}
	}
	return nil
}

// learn notes what a match shows of the upstream's habits, and files the source
// under the event's identifiers.
func (m *matcher) learn(src *source, e *event) {
	ev := compareClues(src, e)
	m.habits.learn(ev)
	if ev.conflicts() > 0 || e.index < 0 {
		m.ledger.repairs |= repair.ItemIdentity
	}
	f := m.family(src.kind)
	if e.id != "" {
		if f.byID[src.latestID] == src && src.latestID != src.id && src.latestID != src.callID {
			delete(f.byID, src.latestID) // Ids that change with every event would fill the map.
		}
		src.latestID, f.byID[e.id] = e.id, src
	}
	if e.callID != "" && src.callID == "" {
		f.byID[e.callID] = src
	}
	if e.index >= 0 && src.index < 0 {
		src.index, f.byIndex[e.index] = e.index, src
	}
}
