package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// An answer is the result of one model call, after its stream has been repaired.
type answer struct {
	id          string          // the id that the endpoint gave to the response
	output      []rawjson.Value // as a client would send them back
	inputTokens int             // 0 if they are not reported
	incomplete  string          // the reason, if the model was stopped
	repairs     []string
	adapted     []string
	failure     *failure.Upstream
}

// readAnswer passes events through the same repair as statefuld's own turns.
func readAnswer(next func() ([][]byte, error)) *answer {
	a, step := &answer{}, delta.NewWriter(delta.Options{MaxOutput: maxBody, Silent: true}).Step(delta.StepOptions{})
	repairer := delta.NewRepairer(step)
	for !step.Done() {
		events, err := next()
		if errors.Is(err, io.EOF) {
			repairer.End()
		} else if err != nil {
			a.failure = asFailure(err)
			return a
		}
		for _, data := range events {
			event := rawjson.Value(data)
			a.id = cmp.Or(event.Get("response").Or(asResponse(event)).Get("id").Str(), a.id)
		}
		repairer.Push(events...)
	}
	result := step.Result()
	if a.failure = result.Failure; a.failure == nil {
		a.repairs = result.Repairs.Names()
		a.take(result.Outcome, result.Output)
	}
	return a
}

// asResponse returns a response object that came in place of a stream, or nil.
func asResponse(event rawjson.Value) rawjson.Value {
	if event.Get("output") == nil {
		return nil
	}
	return event
}

// asFailure takes an error that is not classified yet for a broken connection.
func asFailure(err error) *failure.Upstream {
	if f, ok := errors.AsType[*failure.Upstream](err); ok {
		return f
	}
	return failure.Newf(failure.Cut, "the stream broke off: %v", err)
}

func (a *answer) take(outcome wire.Outcome, output []wire.Item) {
	a.incomplete = outcome.IncompleteReason()
	if outcome.Usage != nil {
		a.inputTokens = outcome.Usage.InputTokens
	}
	for _, item := range output {
		a.output = append(a.output, wire.AsUpstreamSentIt(item.JSON, item.UpstreamID).Raw())
	}
}

// find returns the first output item of a type, or nil.
func (a *answer) find(itemType string) rawjson.Value {
	if i := slices.IndexFunc(a.output, isA(itemType)); i >= 0 {
		return a.output[i]
	}
	return nil
}

func isA(itemType string) func(rawjson.Value) bool {
	return func(item rawjson.Value) bool { return item.Get("type").Str() == itemType }
}

func (a *answer) text() string {
	var text strings.Builder
	for _, item := range a.output {
		text.WriteString(wire.MessageText(item))
	}
	return text.String()
}

// says reports whether the word is in any output item. Reasoning counts too,
// because the word there also proves that the model has read it.
func (a *answer) says(word string) bool {
	return strings.Contains(strings.ToLower(string(rawjson.Array(a.output...))), word)
}

// refused reports whether the endpoint said no to the request itself. A busy or
// broken one says nothing of what it supports.
func (a *answer) refused() bool {
	return a.failure != nil && a.failure.AboutRequest()
}

// failureFinding is the finding for a call that failed.
func (a *answer) failureFinding() Finding {
	if a.refused() {
		return no("refused with %s", a.quotedFailure())
	}
	return unsure("failed with %s", a.quotedFailure())
}

// quotedFailure quotes the endpoint, so that its words stay on one line, and stay text.
func (a *answer) quotedFailure() string {
	if a.failure.Kind == failure.Unreachable {
		return "no answer: " + a.failure.Message
	}
	return fmt.Sprintf("%d %.200q", cmp.Or(a.failure.Status, a.failure.ForClient().Status), a.failure.Message)
}
