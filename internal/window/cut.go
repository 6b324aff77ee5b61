package window

import (
	"slices"

	"github.com/statefuld/statefuld/internal/wire"
)

// A cut is a place before which a model does not read a context. The zero cut leaves nothing out.
//
// What it keeps of the older items depends on nothing that is added later. So the
// turns that use one cut all start alike, and the provider's prompt cache holds.
type cut struct {
	from         int // the start of a step
	dropsSummary bool
}

// A cutter applies cuts to one context, and knows how large each would leave it.
type cutter struct {
	Outline
	items   []wire.Item
	earlier []earlier // for each position, and for the end
}

// earlier sums up the items before a position. Sizes are in estimated tokens.
type earlier struct {
	size, standingSize int
	user, summary      int // the position of the last one, or -1
}

func newCutter(items []wire.Item) *cutter {
	c := &cutter{Outline: Read(items), items: items, earlier: make([]earlier, 0, len(items)+1)}
	e := earlier{user: -1, summary: -1}
	for i, item := range items {
		c.earlier = append(c.earlier, e)
		e.size += Estimate(item)
		if standing, stands := c.standingAt(i); stands {
			e.standingSize += Estimate(standing)
		}
		switch c.Roles[i] {
		case User:
			e.user = i
		case Summary:
			e.summary = i
		}
	}
	c.earlier = append(c.earlier, e)
	return c
}

// standingAt returns what no cut may take of an item: system text, tools and settings.
func (c *cutter) standingAt(position int) (_ wire.Item, stands bool) {
	if c.Roles[position] == Result {
		tools := foundTools(c.items[position].JSON)
		return wire.Item{JSON: tools}, tools != nil
	}
	return c.items[position], c.Roles[position] == Standing
}

// spared returns the positions of the other items that a cut keeps from before it.
// One is the user message that the first step answers, which may be the latest of all.
// Without it the context would open with the model's words, which strict templates refuse.
func (c *cutter) spared(at cut) (positions []int) {
	e, needsOpening := c.earlier[at.from], c.Roles[at.from] != User
	if needsOpening && e.user >= 0 {
		positions, needsOpening = append(positions, e.user), false
	}
	if e.summary >= 0 && (needsOpening || !at.dropsSummary) {
		positions = append(positions, e.summary)
	}
	return positions
}

// apply returns what the model reads after a cut.
func (c *cutter) apply(at cut) (kept []wire.Item) {
	spared := c.spared(at)
	for i, item := range c.items[:at.from] {
		if standing, stands := c.standingAt(i); stands {
			kept = append(kept, standing)
		} else if slices.Contains(spared, i) {
			kept = append(kept, item)
		}
	}
	return append(kept, c.items[at.from:]...)
}

// size estimates the tokens of what apply returns.
func (c *cutter) size(at cut) int {
	size := c.earlier[at.from].standingSize + c.earlier[len(c.items)].size - c.earlier[at.from].size
	for _, i := range c.spared(at) {
		size += c.earlier[i+1].size - c.earlier[i].size
	}
	return size
}

// deeper returns a cut that leaves less than a refused one, or false if there is none.
// room is the most tokens that may fit. The steps that could be left out get only one
// part in so many of the room that the rest leaves, so that the thread can grow again.
func (c *cutter) deeper(refused cut, room, parts int) (cut, bool) {
	// A summary stands for far more than its size, so it goes only when no step is left to go.
	for _, dropsSummary := range []bool{false, true} {
		least := c.size(cut{c.Starts[len(c.Starts)-1], dropsSummary})
		if least >= c.size(refused) {
			continue
		}
		limit := least + max(0, room-least)/parts
		for _, from := range c.Starts {
			if at := (cut{from, dropsSummary}); c.size(at) <= limit {
				return at, true
			}
		}
	}
	return cut{}, false
}
