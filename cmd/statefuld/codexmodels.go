package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/launch"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/usage"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/upstream"
)

const (
	listTimeout    = 15 * time.Second
	maxModelsShown = 10
)

// chooseModels returns the models for Codex's catalog, and the one to start with.
// Asking for them also shows whether the server is there and takes the key.
func (c *codexCmd) chooseModels(ctx context.Context, up upstreams, preferred func([]launch.Model) string) ([]launch.Model, string, error) {
	tooSlow := failure.Newf(failure.Silent, "No answer came within %v.", listTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, listTimeout, tooSlow)
	defer cancel()
	models, err := c.listModels(ctx, up.client)
	if err != nil {
		return nil, "", err
	}
	model := cmp.Or(c.Model, preferred(models))
	switch {
	case model == "" && len(models) == 0:
		return nil, "", fmt.Errorf("%s lists no models; check it, or name one with --model", c.source().name)
	case model == "" && len(models) > 1 && c.Server == "" && c.Config == "":
		// A provider's own list is in no useful order, and may begin with a model for speech.
		return nil, "", fmt.Errorf("give --model; %s has %s", c.source().name, listed(models))
	case model == "":
		model = models[0].ID
	case !slices.ContainsFunc(models, func(m launch.Model) bool { return m.ID == model }):
		entry, err := c.unlistedModel(ctx, up, models)
		if err != nil {
			return nil, "", err
		}
		models = slices.Insert(models, 0, entry)
	}
	tenant := team.TenantOf("", "") // The private server is reached with no key.
	for i, m := range models {
		models[i].ContextWindow = up.client.WindowOf(tenant, m.ID, m.ContextWindow)
	}
	return models, model, checkProvider(ctx, up.routes, model)
}

func (c *codexCmd) listModels(ctx context.Context, client *upstream.Client) ([]launch.Model, error) {
	list, err := client.Models(ctx, nil)
	if err == nil {
		models, err := launch.ParseModels(list)
		if err == nil {
			c.serverPrices = usage.ParsePrices(list)
		}
		return models, err
	}
	err = cmp.Or(context.Cause(ctx), err)
	if err := c.source().explain(err); err != nil {
		return nil, err
	}
	if c.Server == "" && c.Model != "" {
		return nil, nil // Some providers answer turns, and have no list that we may read.
	}
	return nil, fmt.Errorf("%s did not list its models: %s", c.source().name, oneLine(err))
}

// unlistedModel returns the entry for a --model that is not in the list. It may
// be an alias, or go to a provider that does not list all that it serves.
func (c *codexCmd) unlistedModel(ctx context.Context, up upstreams, models []launch.Model) (launch.Model, error) {
	var entry launch.Model
	found, err := up.client.Model(ctx, nil, c.Model)
	if aliased, _ := launch.ParseModels(fmt.Appendf(nil, `{"data":[%s]}`, found)); len(aliased) == 1 {
		entry = aliased[0]
	}
	entry.ID = c.Model
	listIsWhole := c.Server != "" || config.DefaultUpstream(up.routes) == ""
	if err != nil && listIsWhole && len(models) > 0 {
		return entry, fmt.Errorf("--model: there is no model %q; the models are %s", c.Model, listed(models))
	}
	return entry, nil
}

// checkProvider asks a config file's provider of a model whether it is there and
// takes the key. The file's own list does not show that. A model that has a fallback can do without.
func checkProvider(ctx context.Context, routes upstream.Routes, model string) error {
	name := config.DefaultUpstream(routes)
	if m, found := config.FindModel(routes, model); found {
		if len(m.Fallback) > 0 {
			return nil
		}
		name = m.Provider
	}
	i := slices.IndexFunc(routes.Providers, func(p upstream.Provider) bool { return p.Name == name })
	if i < 0 || len(routes.Models) == 0 { // With no models of the file's, the list was that provider's own.
		return nil
	}
	provider := routes.Providers[i]
	client, err := upstream.New(provider.URL, provider.Options)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Models(ctx, nil)
	return modelSource{
		name:       fmt.Sprintf("the upstream %s of the model %s", provider.Name, model),
		keySetting: "its key_env or key_file in the config file",
	}.explain(err)
}

// A modelSource is where the models come from, as an error names it.
type modelSource struct{ name, keySetting string }

func (c *codexCmd) source() modelSource {
	switch {
	case c.Server != "":
		return serverSource(c.Server)
	case c.Config != "":
		return modelSource{"the default upstream in " + c.Config, "its key_env or key_file"}
	}
	return modelSource{"the upstream " + withoutSecrets(c.Upstream), variableOf("upstream-key")}
}

func serverSource(address string) modelSource {
	return modelSource{"the server " + withoutSecrets(address), serverKeyVariable + ", or save a key with statefuld init --server URL"}
}

// explain words a failure with which no turn could succeed. For any other it returns nil.
func (s modelSource) explain(err error) error {
	f, isUpstream := errors.AsType[*failure.Upstream](err)
	switch {
	case !isUpstream:
		return nil
	case f.RefusesKey() && !f.Forbidden():
		return fmt.Errorf("%s refused the key; check %s", s.name, s.keySetting)
	case f.Kind == failure.Unreachable || f.Kind == failure.Silent:
		return fmt.Errorf("cannot reach %s: %s", s.name, oneLine(cmp.Or(f.Cause, err)))
	}
	return nil
}

func oneLine(err error) string {
	text := err.Error()
	if e, ok := errors.AsType[*upstream.Error](err); ok {
		text = e.Message
	}
	return strings.Join(strings.Fields(text), " ")
}

// listed names the first of some models.
func listed(models []launch.Model) string {
	var ids []string
	for _, m := range models[:min(len(models), maxModelsShown)] {
		ids = append(ids, m.ID)
	}
	if len(models) > len(ids) {
		ids = append(ids, fmt.Sprintf("and %d more", len(models)-len(ids)))
	}
	return strings.Join(ids, ", ")
}
