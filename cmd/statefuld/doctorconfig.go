package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/doctor"
	"github.com/statefuld/statefuld/upstream"
)

// tryConfig calls the models of the config file, and fails if any of them does.
func (c *doctorCmd) tryConfig(ctx context.Context, con console, key doctorKey) error {
	file, err := config.Load(c.Config)
	if err != nil {
		return err
	}
	if err := c.trySearch(ctx, file.Search); err != nil {
		return err
	}
	routes := file.Routes
	routes.Models, err = c.modelsToTry(routes)
	if err != nil {
		return err
	}
	fmt.Fprint(con.err, "Making one small call to each model.\n\n")
	p := newProgress(con.err)
	report, err := doctor.TryModels(ctx, routes, doctor.ModelOptions{
		Key: key.value, Progress: func(model string) { p.show("calling %s", model) },
	})
	p.clear()
	if err != nil {
		return err
	}
	if err := c.print(con, report); err != nil || report.Failed() == 0 {
		return err
	}
	err = fmt.Errorf("%d of %d models failed", report.Failed(), len(report.Models))
	if slices.ContainsFunc(report.Models, func(m doctor.ModelResult) bool { return m.RefusedOwnKey }) {
		return fmt.Errorf("%w; the upstream with pass_client_key refused doctor's key (%s)", err, key.origin())
	}
	return err
}

// modelsToTry returns all the models, or the one that a request for --model would reach.
func (c *doctorCmd) modelsToTry(routes upstream.Routes) ([]upstream.Model, error) {
	if c.Model == "" {
		if len(routes.Models) == 0 {
			return nil, fmt.Errorf("%s has no [[model]]; to try a model of its default upstream, add --model NAME", c.Config)
		}
		return routes.Models, nil
	}
	if model, found := config.FindModel(routes, c.Model); found {
		return []upstream.Model{model}, nil
	}
	if provider := config.DefaultUpstream(routes); provider != "" {
		return []upstream.Model{{Name: c.Model, Provider: provider}}, nil
	}
	return nil, fmt.Errorf("%s has no model %q, and no default upstream", c.Config, c.Model)
}
