package doctor

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/baseurl"
)

const nothingToDo = "This endpoint is a statefuld already, so there is nothing to do: point your clients at it."

// isStatefuld knows a statefuld by its answer to a route that it lacks. Every
// release gives that at once, without a key and without calling its upstream.
func (e *endpoint) isStatefuld(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, failed := e.fetch(ctx, http.MethodGet, "doctor", nil)
	return failed != nil && failed.failure.Code == "unknown_url" && strings.Contains(failed.failure.Message, "statefuld ")
}

// StatefuldReport is the report on a statefuld through which no model was called.
type StatefuldReport struct {
	URL         string `json:"url"`
	IsStatefuld bool   `json:"is_statefuld"`
}

// FindStatefuld returns a report if the endpoint is a statefuld, and nil if not. It calls no model.
func FindStatefuld(ctx context.Context, o Options) (*StatefuldReport, error) {
	e, err := newEndpoint(o)
	if err != nil {
		return nil, err
	}
	defer e.close()
	if !e.isStatefuld(ctx) {
		return nil, nil
	}
	return &StatefuldReport{URL: baseurl.Redacted(e.base), IsStatefuld: true}, nil
}

// Text returns the report for a person to read.
func (*StatefuldReport) Text() string {
	return nothingToDo + " To check a model through it, add --model NAME.\n"
}
