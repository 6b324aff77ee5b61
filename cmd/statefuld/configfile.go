package main

import (
	"fmt"
	"log/slog"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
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
