package window

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/wire"
)

// Keep says how much of a context's end an automatic compaction keeps word for word.
type Keep int

const (
	// KeepStep keeps the latest user message, and the input that has no answer yet with its step.
	KeepStep Keep = iota
	// KeepMessage keeps only the latest user message. It is for a step that does not fit by itself.
	KeepMessage
)

// A Compaction is the plan for an automatic compaction.
type Compaction struct {
	Old  []wire.Item // what is to be summarized
	kept []rawjson.Value

	freed            int // an estimate of the tokens in the steps that the summary replaces
	followsASummary  bool
	replacesAnAnswer bool
}

// PlanCompaction parts what the model reads into the old and the kept. It returns
// nil if a summary would replace nothing, or only another summary.
func PlanCompaction(visible []wire.Item, keep Keep) *Compaction {
	o, tail := Read(visible), len(visible)
	if keep == KeepStep {
		tail = o.unansweredFrom()
	}
	c := &Compaction{Old: visible[:tail]}
	for i, role := range o.Roles {
		switch {
		case role == Standing, role == Listing:
		case i == o.LatestUser || i >= tail:
			c.kept = append(c.kept, wire.WithoutCredentials(visible[i].JSON))
		case role == Summary:
			c.followsASummary = true
		default:
			c.freed += Estimate(visible[i])
			c.replacesAnAnswer = c.replacesAnAnswer || role == Model
		}
	}
	if c.freed == 0 {
		return nil
	}
	return c
}

// IsWorthwhile reports whether the summary would free a fair share of a request, whose tokens
// are given as the upstream counts them, and as an estimate. The tools and the latest user message
// are never summarized, so where they alone come near a threshold, every step would pass it again.
func (c *Compaction) IsWorthwhile(counted, estimated int) bool {
	const leastShare = 5
	// What the estimate misses may be in the old steps, if they have an answer. After one summary, it has proved not to be.
	if missed := counted - estimated; missed > 0 && c.replacesAnAnswer && !c.followsASummary {
		return (c.freed+missed)*leastShare >= counted
	}
	return c.freed*leastShare >= estimated
}

// unansweredFrom returns where the input begins that the model is about to answer.
// If that has the result of a call, it begins with the step of that call.
func (o Outline) unansweredFrom() int {
	from := len(o.Roles)
	for from > 0 && o.Roles[from-1] != Model && o.Roles[from-1] != Summary {
		from--
	}
	if result := slices.Index(o.Roles[from:], Result); result >= 0 {
		return o.startOf(from + result)
	}
	return from
}

// Item returns the compaction item, which is to follow the whole context.
// spent is the tokens that its response has used so far.
func (c *Compaction) Item(context []wire.Item, summary string, spent int) rawjson.Value {
	standing, searched := standingIn(context), &Searched{}
	if last, _ := lastWindow(context, searched); last != nil { // Visible has already refused a damaged one.
		standing = append(droppedStanding(context, searched, last), standing...)
	}
	for i, item := range standing {
		standing[i] = wire.WithoutCredentials(item)
	}
	return compactionItem(seal.Window{Summary: summary, Standing: rawjson.Array(standing...), Kept: rawjson.Array(c.kept...), Spent: spent}.String())
}
