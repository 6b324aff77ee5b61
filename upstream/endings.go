package upstream

import (
	"sync/atomic"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/wire"
)

// endings is how a provider has ended its streams. A stream that just stops after a message has usually been
// cut, but a few servers end every answer so. It is safe for concurrent use.
type endings struct {
	hasMarkedEnd atomic.Bool // it has sent a terminal event or [DONE]
	stops        atomic.Int64
}

func (e *endings) note(answer delta.StepResult) {
	if answer.JustStopped {
		e.stops.Add(1)
	} else if answer.Outcome.Status == wire.Completed {
		e.hasMarkedEnd.Store(true)
	}
}

// justStops reports whether that is the provider's habit. It is known in time for an SDK's third and last try.
func (e *endings) justStops() bool { return !e.hasMarkedEnd.Load() && e.stops.Load() >= 2 }
