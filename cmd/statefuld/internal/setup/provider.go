package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/doctor"
	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/upstream"
)

// maxUnchosenModels is the longest list of models that is tried whole when nobody can be asked to choose.
const maxUnchosenModels = 8

// A provider is one that is being set up.
type provider struct {
	config.Upstream
	needsKey bool
	isSaved  bool // the file has it, so its URL, API and profile are the user's
	isProven bool // a model has answered under its API and profile
}

func (s *session) addProvider(ctx context.Context) error {
	p, err := s.findProvider()
	if err != nil {
		return err
	}
	savedKey := p.Key
	err = s.withKey(ctx, savedKey, p.needsKey, func(key string) error {
		p.Key = key
		return s.proveModels(ctx, &p)
	})
	if err != nil {
		return err
	}
	added, err := s.draft.PutUpstream(p.Upstream)
	if p.isSaved && p.Key != savedKey {
		s.note("%s has its new key.", p.Name)
	}
	if len(added) > 0 {
		s.note("New models: %s.", strings.Join(added, ", "))
	}
	if server := s.draft.ServerURL(); server != "" {
		s.note("The file also names a server, which statefuld codex uses unless --model names one of the file's own models.")
	}
	return err
}

// findProvider returns what is known of the provider before any call: from the file, a preset or the URL.
func (s *session) findProvider() (provider, error) {
	presets := upstream.Presets()
	i := slices.IndexFunc(presets, func(p upstream.Preset) bool { return strings.EqualFold(p.Name, s.Provider) })
	if i < 0 && s.Provider != "" {
		return provider{}, fmt.Errorf("--provider must be one of %s; for any other, give --upstream URL", presetNames())
	} else if i >= 0 {
		s.Upstream = cmp.Or(s.Upstream, presets[i].URL)
	}
	base, err := cleanURL(s.Upstream)
	if err != nil {
		return provider{}, err
	}
	if i < 0 {
		i = slices.IndexFunc(presets, func(p upstream.Preset) bool { return !p.IsLocal && slices.Contains(withV1(p.URL), base) })
	}
	p := provider{Upstream: config.Upstream{Name: nameOfHost(base), URL: base}}
	if i >= 0 {
		p.Name, p.API, p.Profile, p.needsKey = presets[i].Name, string(presets[i].API), presets[i].Profile, !presets[i].IsLocal
	}
	p.API = cmp.Or(baseurl.NamedAPI(s.Upstream), p.API)
	if saved, found := s.draft.FindUpstream(base); found {
		p = provider{Upstream: saved, isSaved: true}
	}
	return p, nil
}

func presetNames() string {
	var names []string
	for _, p := range upstream.Presets() {
		names = append(names, p.Name)
	}
	return strings.Join(names, ", ")
}

// nameOfHost names a provider that has no preset.
func nameOfHost(base string) string {
	u, _ := url.Parse(base) // It has been parsed before.
	host := strings.ToLower(u.Hostname())
	if host == "localhost" || net.ParseIP(host).IsLoopback() {
		return "local"
	}
	return strings.TrimPrefix(host, "api.")
}

// proveModels leaves in p the models that the user wants, each of which has answered.
func (s *session) proveModels(ctx context.Context, p *provider) error {
	listed, err := p.findModels(ctx)
	if err != nil {
		return err
	}
	if !p.isSaved {
		if found, _ := doctor.FindStatefuld(ctx, p.callOptions("")); found != nil { // Its only error is for a URL that has passed.
			return fmt.Errorf("%s is a statefuld; to use it, run statefuld init --server with that URL", p.URL)
		}
	}
	models, areChosen, err := s.chooseModels(ctx, p, listed)
	if err != nil {
		return err
	}
	var answered []string
	var firstFailure error
	for _, model := range models {
		switch err := p.prove(ctx, model); {
		case err == nil:
			fmt.Fprintf(s.Out, "%s answered, on the %s API.\n", model, cmp.Or(p.API, "responses"))
			answered = append(answered, model)
		case areChosen || ctx.Err() != nil:
			return err
		default: // A provider's list may have models for speech, or ones that this key may not use.
			fmt.Fprintf(s.Out, "%s did not answer, and is left out.\n", model)
			firstFailure = cmp.Or(firstFailure, err)
		}
	}
	if len(answered) == 0 {
		return firstFailure
	}
	p.Models = answered
	return nil
}

// chooseModels returns the models to call, and whether they are the user's own choice.
func (s *session) chooseModels(ctx context.Context, p *provider, listed []string) (models []string, areChosen bool, err error) {
	switch {
	case len(s.Models) > 0:
		return s.Models, true, nil
	case s.Form != nil && (len(listed) != 1 || len(p.Models) > 0):
		if models, err = s.Form.askModels(ctx, listed, len(p.Models) > 0); err != nil || len(models) > 0 {
			return models, true, err
		}
	}
	switch {
	case len(p.Models) > 0: // Only the key is new, and one model proves that.
		return p.Models[:1], true, nil
	case len(listed) == 0:
		return nil, false, fmt.Errorf("%s lists no models; check the URL, or name one with --model", p.URL)
	case len(listed) > maxUnchosenModels:
		return nil, false, fmt.Errorf("give --model, once for each that you want; %s has %s and %d more",
			p.URL, strings.Join(listed[:maxUnchosenModels], ", "), len(listed)-maxUnchosenModels)
	}
	return listed, len(listed) == 1, nil
}

// findModels returns the provider's own list, which may be empty. It adds /v1 to a new URL that needs it.
func (p *provider) findModels(ctx context.Context) ([]string, error) {
	urls, apis := withV1(p.URL), []string{p.API}
	if p.isSaved {
		urls = urls[:1]
	} else if p.API == "" {
		apis = []string{"chat", "messages"} // They send the key in different headers.
	}
	var refusal error
	for _, url := range urls {
		for _, api := range apis {
			models, err := listModels(ctx, url, upstream.Options{API: api, Profile: p.Profile, Key: p.Key, Header: p.Header})
			switch {
			case errors.Is(err, doctor.ErrKey):
				refusal = cmp.Or(refusal, err)
				continue
			case err != nil:
				return nil, err
			case len(models) > 0:
				p.URL = url
				return models, nil
			}
			break // The Messages API would add /v1 by itself, and so hide that the URL lacks it.
		}
	}
	return nil, refusal
}

// prove makes one small call to a model. The first that answers decides the API.
func (p *provider) prove(ctx context.Context, model string) error {
	settings := doctor.Settings{API: p.API, Profile: p.Profile}
	if p.isSaved || p.isProven {
		return doctor.Prove(ctx, p.callOptions(model), settings)
	}
	settings, err := doctor.Probe(ctx, p.callOptions(model), settings)
	if err == nil {
		p.API, p.Profile, p.isProven = settings.API, settings.Profile, true
	}
	return err
}

func (p *provider) callOptions(model string) doctor.Options {
	return doctor.Options{URL: p.URL, Model: model, Key: p.Key, Header: p.Header}
}
