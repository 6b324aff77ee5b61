package main

import (
	"fmt"
	"log/slog"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/upstream"
)

// loadRoutes reads the config file, checks it against the flags, and adds the
// flags that hold for every upstream.
func (c *serveCmd) loadRoutes(log *slog.Logger) (upstream.Routes, error) {
	file, err := config.Load(c.Config)
	switch {
	case err != nil:
		return upstream.Routes{}, err
	case c.AllowAnyKey && file.SecretAt != "":
		return upstream.Routes{}, fmt.Errorf("%s: --allow-any-key cannot be combined with a key of yours: anyone could spend it", file.SecretAt)
	case c.isPrivate && file.PassClientKeyAt != "":
		return upstream.Routes{}, fmt.Errorf("%s: statefuld codex has no client's key to pass on; give this upstream key_env or key_file", file.PassClientKeyAt)
	case c.hasClientKeys() && file.PassClientKeyAt != "":
		return upstream.Routes{}, fmt.Errorf("%s: cannot be combined with --api-key or --api-key-file: statefuld's own keys would go to that upstream", file.PassClientKeyAt)
	}
	routes := file.Routes
	routes.CacheSize = c.upstreamCacheSize()
	for i := range routes.Providers {
		options := &routes.Providers[i].Options
		c.setCommonOptions(options, log)
		options.Advise = advisePermanentInFile(routes.Providers[i].Name)
	}
	return routes, nil
}

// reloadRoutes puts the config file in force again, or logs why it cannot.
func (c *serveCmd) reloadRoutes(up *upstream.Client, log *slog.Logger) {
	if c.Config == "" {
		return
	}
	routes, err := c.loadRoutes(log)
	if err == nil {
		err = up.Reload(routes)
	}
	if err != nil {
		log.Error("the config stays as it was", "error", err)
		return
	}
	logRoutes(log, routes)
	log.Info("config read again", "config", c.Config)
}
