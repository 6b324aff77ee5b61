package main

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/internal/baseurl"
)

// savedServer returns the [server] of a config file. With no path, the file is that
// of STATEFULD_CONFIG or the default one. The URL is "" if there is no file or no such table.
func savedServer(path string) (config.Server, error) {
	defaultPath, _ := defaultConfig() // There may be none.
	if path = cmp.Or(strings.TrimSpace(path), strings.TrimSpace(os.Getenv(variableOf("config"))), defaultPath); path == "" {
		return config.Server{}, nil
	}
	return config.LoadServer(path)
}

// serverKey returns the key for a server: that of STATEFULD_SERVER_KEY, or else the one which the
// config file has for the same URL. A saved key never goes to another server. path is as for [savedServer].
func serverKey(server, path string) (string, error) {
	key := strings.TrimSpace(os.Getenv(serverKeyVariable))
	if strings.ContainsAny(key, "\r\n") {
		return "", errors.New(serverKeyVariable + " has several lines")
	}
	saved, _ := savedServer(path) // A server that was typed does not depend on the file.
	if base, err := baseurl.Parse(server); key == "" && err == nil && strings.TrimSuffix(base.String(), "/") == saved.URL {
		return saved.Key, nil
	}
	return key, nil
}

// useSavedServer acts as if the config file's [server] had been typed as --server,
// unless the user has asked for an upstream or for one of the file's own models.
func (c *codexCmd) useSavedServer(typed map[string]int) error {
	hasConfig := strings.TrimSpace(c.Config) != ""
	if typed["server"]+typed["upstream"] > 0 || !hasConfig && (typed["config"] > 0 || strings.TrimSpace(c.Upstream) != "") {
		return nil
	}
	saved, err := savedServer(c.Config)
	if err != nil || saved.URL == "" || slices.Contains(saved.OwnModels, strings.TrimSpace(c.Model)) {
		return err
	}
	c.Server, typed["server"], typed["config"] = saved.URL, 1, 0
	return nil
}
