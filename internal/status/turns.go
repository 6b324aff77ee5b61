package status

import "github.com/statefuld/statefuld/internal/report"

// turnLists are the latest turns that are in sight, and those that a click unfolds.
type turnLists struct{ Top, Folded []report.Line }

// Latest keeps in sight the newest turns and also the newest alarming failures, since a
// busy server would otherwise push a failure out of sight before anyone looked.
func (v view) Latest() (lists turnLists) {
	const newest, newestFailures = 8, 5
	failures := 0
	for i, turn := range v.Turns {
		if turn.IsAlarming() {
			failures++
		}
		if i < newest || turn.IsAlarming() && failures <= newestFailures {
			lists.Top = append(lists.Top, turn)
		} else {
			lists.Folded = append(lists.Folded, turn)
		}
	}
	return lists
}
