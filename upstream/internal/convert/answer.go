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
	"github.com/statefuld/statefuld/upstream/internal/endpoint"
)

// usageWait is how long a finished answer waits for its usage and its end.
const usageWait = 5 * time.Second

// NewAnswer passes a reply's events through a stream.
func NewAnswer(source *endpoint.Events, s *Stream) endpoint.Answer {
	return &answer{source: source, stream: s}
}

type answer struct {
	source *endpoint.Events
	stream *Stream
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
	if a.stream.translator.Finished() {
		wait = usageWait
	}
	a.source.WaitAtMost(wait)
	data, err := a.source.Next()
	if err == nil {
		return a.stream.Push(data), nil
	}
	// Once the upstream has said that the answer is whole, it no longer matters
	// how its connection ends.
	_, upstreamFailed := errors.AsType[*failure.Upstream](err)
	if errors.Is(err, io.EOF) || upstreamFailed && a.stream.translator.Finished() {
		return a.stream.End(), io.EOF
	}
	return nil, err
}

func (a *answer) Repairs() repair.Set { return a.source.Repairs() | a.stream.Repairs() }

func (a *answer) Close() { a.source.Close() }
