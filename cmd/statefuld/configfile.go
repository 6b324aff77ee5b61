package main

import (
	"fmt"
	"log/slog"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/upstream"
)

// loadConfig reads the config file, checks it against the flags, and adds the
// flags that hold for every upstream.
func (c *serveCmd) loadConfig(log *slog.Logger) (*config.File, error) {
	file, err := config.Load(c.Config)
	if err != nil {
		return nil, err
	}
	c.keyVariables = file.KeyVariables
	switch {
	case c.AllowAnyKey && file.SecretAt != "":
		return nil, fmt.Errorf("%s: --allow-any-key cannot be combined with a key of yours: anyone could spend it", file.SecretAt)
	case c.isPrivate && file.PassClientKeyAt != "":
		return nil, fmt.Errorf("%s: statefuld codex has no client's key to pass on; give this upstream key_env or key_file", file.PassClientKeyAt)
	case c.hasClientKeys() && file.PassClientKeyAt != "":
		return nil, fmt.Errorf("%s: cannot be combined with --api-key or --api-key-file: statefuld's own keys would go to that upstream", file.PassClientKeyAt)
	}
	routes := &file.Routes
	routes.CacheSize = c.upstreamCacheSize()
	for i := range routes.Providers {
		options := &routes.Providers[i].Options
		c.setCommonOptions(options, log)
		options.Advise = advisePermanentInFile(routes.Providers[i].Name)
	}
	return file, nil
}

// reloadConfig puts the config file in force again, or logs why it cannot.
func (c *serveCmd) reloadConfig(api *httpapi.Server, up *upstream.Client, log *slog.Logger) {
	if c.Config == "" {
		return
	}
	file, err := c.loadConfig(log)
	if err == nil {
		err = up.Reload(file.Routes)
	}
	if err != nil {
		log.Error("the config stays as it was", "error", err)
		return
	}
	api.SetTeam(file.Team)
	c.team = file.Team
	logRoutes(log, file.Routes)
	log.Info("config read again", "config", c.Config)
}
