package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// This file finds the API that an endpoint speaks, or the reason why none answers.

// A greeting is the answer to the first request over one API.
type greeting struct {
	api api
	*answer
}

// greet picks the API for the checks, and takes the baseline.
func (d *doctor) greet(ctx context.Context) error {
	word := newWord()
	hello := request{input: items(plant(word)), adapt: true}
	greet := d.findAPI
	if d.named != nil {
		greet = d.greetNamed
	}
	first, err := greet(ctx, hello)
	if err != nil {
		return err
	}
	d.report.API = d.api.name
	if first.find(wire.Reasoning) != nil {
		d.firstReasoned = first
	}
	alone := d.ask(ctx, request{input: items(question)})
	d.baseline, d.guessesHistory = alone.inputTokens, alone.says(word)
	return nil
}

// findAPI returns the first answer of the best API that gives one.
func (d *doctor) findAPI(ctx context.Context, hello request) (*answer, error) {
	first := d.ask(ctx, hello)
	if first.failure != nil && first.failure.AboutField(limitField) {
		d.fields = d.fields.Without(limitField)
		first = d.ask(ctx, hello)
	}
	if first.failure == nil {
		d.report.set(itemsRow, yes("POST /responses takes and returns items"))
		return first, nil
	}
	best, err := d.greetInPlaceOf(ctx, greeting{responsesAPI, first}, hello)
	if err != nil {
		return nil, err
	}
	d.report.set(itemsRow, first.failureFinding().about("it speaks "+best.api.title+"; POST /responses"))
	d.report.Checks[itemsRow].Verdict = lackOfResponses(first)
	d.api = best.api
	return d.note(best.answer), nil
}

// greetNamed returns the first answer of the API that the URL names. If the
// endpoint has no such route, the others are tried after all.
func (d *doctor) greetNamed(ctx context.Context, hello request) (*answer, error) {
	first := d.askTranslated(ctx, *d.named, hello)
	switch f := first.failure; {
	case f == nil:
		d.api, d.greetings = *d.named, []greeting{{*d.named, first}}
		d.report.set(itemsRow, d.notTried())
		return d.note(first), nil
	case f.NoAPI():
		d.named = nil
		return d.findAPI(ctx, hello)
	}
	return nil, d.cannotRun(first)
}

func (d *doctor) notTried() Finding {
	return unsure("not tried, because the URL names %s", d.api.title)
}

// lackOfResponses judges a failure of the Responses API where another API has
// answered. The key is then known to be good, so refusing it counts as a No too.
func lackOfResponses(a *answer) Verdict {
	if a.refused() || a.failure.AboutKey() {
		return No
	}
	return Inconclusive
}

// greetInPlaceOf returns the best API that answers where Responses has failed. A
// refused key does not end the search, since not every API sends it in the same way.
func (d *doctor) greetInPlaceOf(ctx context.Context, responses greeting, hello request) (greeting, error) {
	if responses.failure.Kind == failure.Unreachable || responses.failure.Limited() {
		return greeting{}, d.cannotRun(responses.answer)
	}
	d.greetings = d.greetTranslated(ctx, hello)
	for _, g := range d.greetings {
		if g.failure == nil {
			return g, nil
		}
	}
	return greeting{}, d.cannotRun(mostTelling(append([]greeting{responses}, d.greetings...)))
}

// greetTranslated tries each translated API, and returns them in order of
// preference. One that hides the thinking which another shows goes last.
func (d *doctor) greetTranslated(ctx context.Context, hello request) []greeting {
	var greetings []greeting
	for _, over := range translatedAPIs {
		greetings = append(greetings, greeting{over, d.askTranslated(ctx, over, hello)})
	}
	if !slices.ContainsFunc(greetings, greeting.thought) {
		return greetings
	}
	var preferred, lesser []greeting
	for _, g := range greetings {
		if g.thought() || g.failure == nil && d.thinksWhenAsked(ctx, g.api) {
			preferred = append(preferred, g)
		} else {
			lesser = append(lesser, g)
		}
	}
	return append(preferred, lesser...)
}

func (g greeting) thought() bool { return g.find(wire.Reasoning) != nil }

func (d *doctor) thinksWhenAsked(ctx context.Context, over api) bool {
	a := d.askTranslated(ctx, over, request{input: items(sum), fields: rawjson.Object{effort("high")}, adapt: true})
	return a.find(wire.Reasoning) != nil
}

// mostTelling picks the failure to report when every API failed. A refused key
// comes first, unless an API that sends the key in another header got past that
// check. A missing route says the least.
func mostTelling(failed []greeting) *answer {
	weight := func(g greeting) int {
		takenElsewhere := slices.ContainsFunc(failed, func(other greeting) bool {
			return other.api.keyHeader != g.api.keyHeader && other.gotPastKey()
		})
		switch {
		case g.failure.AboutKey() && !takenElsewhere:
			return 3
		case g.gotPastKey():
			return 2
		case !g.failure.NoAPI():
			return 1
		}
		return 0
	}
	return slices.MaxFunc(failed, func(a, b greeting) int { return cmp.Compare(weight(a), weight(b)) }).answer
}

// gotPastKey reports whether a failure came from a route that exists and took the key.
func (g greeting) gotPastKey() bool {
	f := g.failure
	refusedKey := f.AboutKey() || f.Forbidden() && !f.AboutModel()
	return !refusedKey && !f.NoAPI() && f.Kind != failure.Unreachable
}

// cannotRun explains a failure of the first request, and says whether the key,
// the URL or the model is the likely cause.
func (d *doctor) cannotRun(a *answer) error {
	switch f := a.failure; {
	case f.Kind == failure.Unreachable:
		return fmt.Errorf("no answer from %s: %s", d.report.URL, f.Message)
	case f.AboutKey():
		return fmt.Errorf("%w: %s", ErrKey, a.quotedFailure())
	case f.NoAPI():
		return fmt.Errorf("%s has none of /responses, /chat/completions and /v1/messages; give the base URL, which often ends in /v1: %s", d.report.URL, a.quotedFailure())
	case !f.Limited() && f.AboutModel():
		return fmt.Errorf("the endpoint refused --model %q: %s", d.report.Model, a.quotedFailure())
	case f.Forbidden():
		return fmt.Errorf("%w: %s", ErrKey, a.quotedFailure())
	}
	return fmt.Errorf("the endpoint failed the simplest request: %s", a.quotedFailure())
}
