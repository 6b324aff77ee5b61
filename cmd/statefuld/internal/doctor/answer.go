package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/wire"
)

// unreachable is the status of a failure in which the endpoint said nothing.
const unreachable = 0

// An answer is what one call came to, after repair.
type answer struct {
	id          string     // the endpoint's own
	output      []wire.Raw // as a client would send them back
	inputTokens int        // 0 if they are not reported
	incomplete  string     // the reason, if the model was stopped
	repairs     []string
	failure     *wire.Error
}

func failed(status int, format string, args ...any) *answer {
	return &answer{failure: wire.Errorf(status, "", format, args...)}
}

// readAnswer passes events through the same repair as statefuld's own turns.
func readAnswer(next func() ([][]byte, error)) *answer {
	a, stream := &answer{}, delta.New(delta.Options{MaxOutput: maxBody})
	status := http.StatusBadGateway
	for !stream.Done() {
		events, err := next()
		if errors.Is(err, io.EOF) {
			stream.End()
		} else if err != nil {
			a.failure = asFailure(err)
			return a
		}
		for _, data := range events {
			event := wire.Raw(data)
			a.id = cmp.Or(event.Get("response").Or(asResponse(event)).Get("id").Str(), a.id)
			if code := event.Get("status").Count(); code >= http.StatusBadRequest { // an error frame
				status = code
			}
		}
		stream.Push(events...)
	}
	a.take(stream.Result(time.Now()), status)
	return a
}

// asResponse returns a response object that came in place of a stream, or nil.
func asResponse(event wire.Raw) wire.Raw {
	if event.Get("output") == nil {
		return nil
	}
	return event
}

func asFailure(err error) *wire.Error {
	if e, ok := errors.AsType[*wire.Error](err); ok {
		return e
	}
	return wire.Errorf(http.StatusBadGateway, wire.CodeCut, "the stream broke off: %v", err)
}

func (a *answer) take(result delta.Result, status int) {
	if result.Status == wire.Failed {
		a.failure = wire.Errorf(status, result.Code, "%s", result.Message)
		return
	}
	outcome := wire.Raw(result.Outcome)
	a.repairs, a.incomplete = result.Repairs, outcome.Get("incomplete_details", "reason").Str()
	a.inputTokens = max(0, outcome.Get("usage", "input_tokens").Count())
	for _, item := range result.Output {
		a.output = append(a.output, wire.AsUpstreamSentIt(item.JSON, item.UpstreamID).Raw())
	}
}

// find returns the first output item of a type, or nil.
func (a *answer) find(itemType string) wire.Raw {
	if i := slices.IndexFunc(a.output, isA(itemType)); i >= 0 {
		return a.output[i]
	}
	return nil
}

func isA(itemType string) func(wire.Raw) bool {
	return func(item wire.Raw) bool { return item.Get("type").Str() == itemType }
}

func (a *answer) text() string {
	var text strings.Builder
	for _, item := range a.output {
		text.WriteString(wire.MessageText(item))
	}
	return text.String()
}

// says reports whether the word is in any item: reasoning shows as well as an
// answer that the model has read it.
func (a *answer) says(word string) bool {
	return strings.Contains(strings.ToLower(string(wire.Array(a.output...))), word)
}

// refused reports whether the endpoint said no to the request itself. A busy or
// broken one says nothing of what it supports.
func (a *answer) refused() bool {
	if a.failure == nil {
		return false
	}
	switch status := a.failure.Status; status {
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusRequestTimeout, http.StatusTooManyRequests, unreachable:
		return false
	default:
		return status < http.StatusInternalServerError || status == http.StatusNotImplemented || a.failure.Code == wire.CodeParentNotFound
	}
}

// trouble is the finding for a call that failed.
func (a *answer) trouble() Finding {
	if a.refused() {
		return no("refused with %s", a.complaint())
	}
	return unsure("failed with %s", a.complaint())
}

// complaint quotes the endpoint, so that its words stay on one line, and stay text.
func (a *answer) complaint() string {
	if a.failure.Status == unreachable {
		return "no answer: " + a.failure.Message
	}
	return fmt.Sprintf("%d %.200q", a.failure.Status, a.failure.Message)
}
