package turn

import (
	"github.com/statefuld/statefuld/internal/report"
)

// catch runs a step of the turn, and returns a panic in it as the step's error.
// The turn then ends as it does after any failure, with a 500.
func (t *turn) catch(step func() error) (err error) {
	if caught := report.CatchPanic(func() { err = step() }); caught != nil {
		report.LogPanic(t.Logger, t.call.RequestName, caught, t.withoutKeys)
		return caught
	}
	return err
}

// survive is the last resort, for a panic in the code that ends a turn. That
// code cannot be run again, so it only releases what the turn holds.
func (t *turn) survive(run func() error) (err error) {
	caught := t.catch(func() error {
		err = run()
		return nil
	})
	if caught == nil {
		return err
	}
	t.closeDraft()
	t.freeSlot()
	return caught
}
