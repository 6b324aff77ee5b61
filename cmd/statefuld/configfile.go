package main

import (
	"fmt"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
)

// loadConfig reads the config file, and checks it against the flags.
func (c *serveCmd) loadConfig() (*config.File, error) {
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
	for i, p := range file.Routes.Providers {
		file.Routes.Providers[i].Options.Advise = advisePermanentInFile(p.Name)
	}
	return file, nil
}
