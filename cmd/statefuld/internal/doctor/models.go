package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/upstream"
)

// This file tries the models of a config file, with one small call each.

// ModelsReport has a result for each model that was tried, in the file's order.
type ModelsReport struct {
	Models []ModelResult `json:"models"`
}

// ModelResult is what came of one model's call.
type ModelResult struct {
	Model        string   `json:"model"`
	Upstream     string   `json:"upstream"`
	Answered     bool     `json:"answered"`
	Milliseconds int64    `json:"milliseconds"`
	Adaptations  []string `json:"adaptations"`

	// Error has the status and the upstream's own words, if the model did not answer.
	Error string `json:"error,omitempty"`
	// RefusedOwnKey says that the upstream takes the client's key, and refused doctor's.
	RefusedOwnKey bool `json:"-"`
}

// ModelOptions say how to try the models.
type ModelOptions struct {
	// Key is doctor's own. It goes only to an upstream that takes the client's key.
	Key string
	// Progress is told of each model before it is called.
	Progress func(model string)
}

// TryModels calls each model of routes. It calls one at a time, because several
// models may share one local server, and would then spoil each other's times.
func TryModels(ctx context.Context, routes upstream.Routes, o ModelOptions) (*ModelsReport, error) {
	report := &ModelsReport{}
	for _, model := range routes.Models {
		if o.Progress != nil {
			o.Progress(model.Name)
		}
		result, err := tryModel(ctx, routes.Providers, model, o.Key)
		if err != nil {
			return nil, err
		}
		if ctx.Err() != nil {
			return nil, errors.New("stopped before every model was tried")
		}
		report.Models = append(report.Models, result)
	}
	return report, nil
}

// tryModel gives the model a router of its own, so that no fallback can answer
// in its place, and nothing that another model needed is applied to it.
func tryModel(ctx context.Context, providers []upstream.Provider, model upstream.Model, key string) (ModelResult, error) {
	at := slices.IndexFunc(providers, func(p upstream.Provider) bool { return p.Name == model.Provider })
	if at < 0 {
		return ModelResult{}, fmt.Errorf("the model %q names no upstream that exists", model.Name)
	}
	provider := providers[at]
	// As in serve, credentials in the URL take the place of a key that needs their header.
	getsOwnKey := provider.PassClientKey && (provider.Options.API == messagesAPI.name || !baseurl.HasUser(provider.URL))
	if getsOwnKey { // Given as the provider's key, it is also scrubbed from what the upstream says.
		provider.Options.Key, provider.PassClientKey = key, false
	}
	model.Fallback = nil
	client, err := upstream.NewRouter(upstream.Routes{Providers: []upstream.Provider{provider}, Models: []upstream.Model{model}})
	if err != nil {
		return ModelResult{}, err
	}
	defer client.Close()

	began := time.Now()
	a, adapted := askForOK(ctx, client, model.Name)
	result := ModelResult{
		Model: model.Name, Upstream: provider.Name, Answered: a.failure == nil,
		Milliseconds: time.Since(began).Milliseconds(), Adaptations: []string{},
	}
	if result.Answered {
		result.Adaptations = append(result.Adaptations, adapted...)
		return result, nil
	}
	a.failure = a.failure.Scrubbed(client.Scrub)
	result.Error = a.quotedFailure()
	result.RefusedOwnKey = getsOwnKey && a.failure.AboutKey()
	return result, nil
}

// askForOK makes the small call, and names the adaptations that changed it. Its token
// limit is doctor's own idea, so a model that refuses the limit is asked without one.
func askForOK(ctx context.Context, client *upstream.Client, model string) (*answer, []string) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	fields := commonFields(model)
	a := askThrough(ctx, client, upstreamRequest(fields, request{input: items(sayOK)}))
	if a.failure != nil && slices.ContainsFunc(limitNames, a.failure.AboutField) {
		a = askThrough(ctx, client, upstreamRequest(fields.Without(limitField), request{input: items(sayOK)}))
	}
	return a, a.adapted
}

// limitNames are the names that the APIs have for the token limit.
var limitNames = []string{limitField, "max_tokens", "max_completion_tokens"}

// Failed counts the models that did not answer.
func (r *ModelsReport) Failed() (count int) {
	for _, m := range r.Models {
		if !m.Answered {
			count++
		}
	}
	return count
}

// Text returns a line for each model, for a person to read.
func (r *ModelsReport) Text() string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MODEL\tUPSTREAM\tRESULT\tTIME")
	for _, m := range r.Models {
		outcome, remark := "answered", ""
		switch {
		case !m.Answered:
			outcome, remark = "failed", "  "+m.Error
		case len(m.Adaptations) > 0:
			remark = "  adapted: " + strings.Join(m.Adaptations, ", ")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%.2fs%s\n", m.Model, m.Upstream, outcome, float64(m.Milliseconds)/1000, remark)
	}
	_ = table.Flush() // Writing to a strings.Builder never fails.
	return b.String()
}
