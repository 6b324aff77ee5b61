package delta

import (
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/wire"
)

// A matcher holds a stream's items, and finds the one that an event is about.
// It puts only a few candidates to the [rules], so the cost of an event does not
// grow with the number of items.
type matcher struct {
	step     *Step
	habits   habits
	families map[string]*family
	all      []*upstreamItem // one for each of the step's outputs; see [matcher.known]
	latest   *upstreamItem   // the last that the upstream itself began

	// While deltas come with the same identifiers, they go to the same item unexamined.
	run            *upstreamItem
	runIdentifiers identifiers
}

// A family is the items that can be mistaken for each other: all calls, or the
// items of one other kind. Its maps hold the latest item to use each identifier.
type family struct {
	all     []*upstreamItem
	byID    map[string]*upstreamItem // by item id and by call id
	byIndex map[int]*upstreamItem

	firstUnfinished, firstUnlisted int // where to resume the search for each
}

func (m *matcher) family(kind string) *family {
	if isCall(kind) {
		kind = wire.FunctionCall
	}
	if m.families[kind] == nil {
		m.families[kind] = &family{byID: map[string]*upstreamItem{}, byIndex: map[int]*upstreamItem{}}
	}
	return m.families[kind]
}

func (f *family) newest() *upstreamItem {
	if len(f.all) == 0 {
		return nil
	}
	return f.all[len(f.all)-1]
}

// oldest returns the first item that is not to be skipped, and moves the cursor to it.
func (f *family) oldest(cursor *int, skip func(*upstreamItem) bool) *upstreamItem {
	for ; *cursor < len(f.all); *cursor++ {
		if up := f.all[*cursor]; !skip(up) {
			return up
		}
	}
	return nil
}

// itemOf returns the item that a streamed event is about, which may be new.
func (m *matcher) itemOf(e *event) *upstreamItem {
	if m.run != nil && e.verb == textDelta && e.identifiers == m.runIdentifiers {
		return m.run
	}
	m.run = nil
	m.known()
	up := m.choose(e, rules, inStream, m.candidates(e))
	if up == nil {
		up = m.create(e)
	} else if e.verb == textDelta && !up.done {
		// A new item starts no run, since its second delta shows which identifiers are steady.
		m.run, m.runIdentifiers = up, e.identifiers
	}
	m.learn(up, e)
	return up
}

// candidates are the items worth comparing with an event. Some may be nil. Of
// two that the same rule accepts, the earlier wins.
type candidates [6]*upstreamItem

func (m *matcher) candidates(e *event) candidates {
	f := m.family(e.kind)
	unfinished := f.oldest(&f.firstUnfinished, func(up *upstreamItem) bool { return up.done })
	if e.item != nil { // Items are finished in the order in which they began.
		return candidates{unfinished, f.byID[e.callID], f.byID[e.id], f.byIndex[e.index], f.newest()}
	}
	var reasoning *upstreamItem
	if e.kind == wire.Message {
		reasoning = m.family(wire.Reasoning).newest()
	}
	return candidates{f.newest(), f.byID[e.callID], f.byID[e.id], f.byIndex[e.index], unfinished, reasoning}
}

// choose returns the candidate that the earliest of the rules accepts, or nil.
func (m *matcher) choose(e *event, rules []rule, scope scope, among candidates) *upstreamItem {
	var chosen *upstreamItem
	for _, up := range among {
		if up == nil || up == chosen {
			continue
		}
		ev := m.examine(up, e)
		for i, r := range rules {
			if r.scope != scope || !r.applies(ev) {
				continue
			}
			if r.verdict == sameItem {
				chosen, rules = up, rules[:i] // Only an earlier rule can do better.
			}
			break
		}
	}
	return chosen
}

func (m *matcher) examine(up *upstreamItem, e *event) evidence {
	ev := m.habits.interpret(compareIdentifiers(up, e))
	if e.verb == listed && ev.index == differs {
		ev.index = unknown // The list may have more or fewer items before this one.
	}
	ev.compareText()
	return ev
}

// create starts an item for an event that is about no known one.
func (m *matcher) create(e *event) *upstreamItem {
	m.known()
	f, original := m.family(e.kind), m.possibleOriginal(e)
	if f.byID[e.id] != nil || f.byIndex[e.index] != nil {
		m.step.repairs |= repair.ItemIdentity
	}
	if out := m.step.begin(e.kind); original != nil && !out.mayBeRepeat() {
		out.repeat.of = original.Output
	}
	m.step.size += int64(len(e.kind) + len(e.id) + len(e.callID) + len(e.function))
	all := m.known()
	m.latest = all[len(all)-1]
	return m.latest
}

// known returns all the items. It first takes in the step's new outputs, since the step
// makes some by itself, from a thought between tags or from joined arguments.
func (m *matcher) known() []*upstreamItem {
	for _, out := range m.step.outputs[len(m.all):] {
		up, f := &upstreamItem{Output: out, index: -1}, m.family(out.kind)
		f.all, m.all = append(f.all, up), append(m.all, up)
	}
	return m.all
}

// possibleOriginal returns the item that a new item may turn out to repeat,
// which is one whose ids it is announced with.
func (m *matcher) possibleOriginal(e *event) *upstreamItem {
	f := m.family(e.kind)
	if e.verb != itemAdded {
		return nil
	}
	for _, up := range []*upstreamItem{f.byID[e.callID], f.byID[e.id]} {
		if up == nil {
			continue
		}
		if ev := m.examine(up, e); ev.consistent() && ev.name != differs {
			return up
		}
	}
	return nil
}

// learn notes what a match shows of the upstream's habits, and files the item
// under the event's identifiers.
func (m *matcher) learn(up *upstreamItem, e *event) {
	ev := compareIdentifiers(up, e)
	m.habits.learn(ev)
	if ev.conflicts() > 0 || e.index < 0 {
		m.step.repairs |= repair.ItemIdentity
	}
	f := m.family(up.kind)
	if e.id != "" {
		if f.byID[up.latestID] == up && up.latestID != up.id && up.latestID != up.callID {
			delete(f.byID, up.latestID) // Ids that change with every event would fill the map.
		}
		up.latestID, f.byID[e.id] = e.id, up
	}
	if e.callID != "" && up.callID == "" {
		f.byID[e.callID] = up
	}
	if e.index >= 0 && up.index < 0 {
		up.index, f.byIndex[e.index] = e.index, up
	}
}
