package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/failure"
)

// Settings are the API and the profile with which to call an endpoint. A profile of "" goes by the host.
type Settings struct{ API, Profile string }

// Probe returns the first settings under which a model answers one small call. It starts with
// the API of the guess, if that has one. It makes none of the checks of [Run], so it goes
// on in order of what a server is least likely to get wrong in silence.
func Probe(ctx context.Context, o Options, guess Settings) (Settings, error) {
	apis := []api{chatAPI, responsesAPI, messagesAPI}
	if i := slices.IndexFunc(apis, func(a api) bool { return a.name == guess.API }); i > 0 {
		apis = slices.Concat(apis[i:i+1], apis[:i], apis[i+1:])
	}
	d, err := newProber(o)
	if err != nil {
		return Settings{}, err
	}
	defer d.close()
	if guess.Profile == "" && d.isOllama(ctx) {
		guess.Profile = ollamaProfile
	}
	var setups []setup
	for _, over := range apis {
		s := setup{api: over, profile: guess.Profile}
		if over == responsesAPI && profileOf(o.URL) == native {
			s.profile = cmp.Or(s.profile, "plain") // An unknown server may ignore parts of Codex's dialect.
		}
		setups = append(setups, s)
	}
	return d.firstThatAnswers(ctx, setups...)
}

// Prove makes the small call of [Probe] under settings that are already chosen.
func Prove(ctx context.Context, o Options, s Settings) error {
	d, err := newProber(o)
	if err != nil {
		return err
	}
	defer d.close()
	_, err = d.firstThatAnswers(ctx, setup{api: api{name: s.API}, profile: s.Profile})
	return err
}

func newProber(o Options) (*doctor, error) {
	e, err := newEndpoint(o)
	if err != nil {
		return nil, err
	}
	return &doctor{endpoint: e, report: Report{URL: baseurl.Redacted(e.base), Model: o.Model}}, nil
}

func (d *doctor) firstThatAnswers(ctx context.Context, setups ...setup) (Settings, error) {
	var failed []greeting
	for _, s := range setups {
		t, err := d.newTrial(s)
		if err != nil {
			return Settings{}, err
		}
		a, _ := askForOK(ctx, t.client, d.opts.Model)
		t.close()
		switch f := d.scrubbed(a).failure; {
		case f == nil:
			return Settings{s.api.name, s.profile}, nil
		case ctx.Err() != nil:
			return Settings{}, errors.New("stopped before the model answered")
		case f.Kind == failure.Unreachable || f.Kind == failure.Silent || f.Limited(): // Another API would fare no better.
			return Settings{}, d.cannotRun(a)
		}
		failed = append(failed, greeting{s.api, a})
	}
	return Settings{}, d.cannotRun(mostTelling(failed))
}
