// Package convert has what is common to turning another API's stream into a
// regular Responses stream: the writer of the events, and the loop that feeds a
// translator. What is irregular about the result is left to the stream repair.
package convert

import (
	"errors"
	"io"
	"math"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/upstream/internal/api"
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// A Translator turns one stream of an upstream's into Responses events. The
// events that it returns are valid until its next call.
type Translator interface {
	// Push takes the data of the upstream's events.
	Push(data [][]byte) [][]byte

	// Finished reports whether the upstream has said that its answer is over, so
	// that at most its usage is still to come.
	Finished() bool

	// End returns the last events, once the upstream's stream has no more.
	End() [][]byte

	// Repairs returns the faults that it has mended so far.
	Repairs() repair.Set
}

// usageWait is how long a finished answer waits for its usage and its end.
const usageWait = 5 * time.Second

// NewAnswer passes a reply's events through a translator.
func NewAnswer(source *endpoint.Events, t Translator) api.Answer {
	return &answer{source: source, translator: t}
}

type answer struct {
	source     *endpoint.Events
	translator Translator
}

func (a *answer) Next() ([][]byte, error) {
	for {
		events, err := a.translateNext()
		if len(events) > 0 {
			return events, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// translateNext returns the events for what has arrived, which may be none.
func (a *answer) translateNext() ([][]byte, error) {
	wait := time.Duration(math.MaxInt64)
	if a.translator.Finished() {
		wait = usageWait
	}
	a.source.WaitAtMost(wait)
	data, err := a.source.Next()
	if err == nil {
		return a.translator.Push(data), nil
	}
	// Once the upstream has said that the answer is whole, it no longer matters
	// how its connection ends.
	_, upstreamFailed := errors.AsType[*failure.Upstream](err)
	if errors.Is(err, io.EOF) || upstreamFailed && a.translator.Finished() {
		return a.translator.End(), io.EOF
	}
	return nil, err
}

func (a *answer) Repairs() repair.Set { return a.source.Repairs() | a.translator.Repairs() }

func (a *answer) Close() { a.source.Close() }
