package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/statefuld/statefuld/internal/disk"
)

// upstreamFlags describe the one upstream of --upstream. A config file takes the place of them all.
var upstreamFlags = []string{
	"upstream", "upstream-api", "profile", "pass-field", "drop-field", "set-field", "adapt", "upstream-key", "upstream-header",
}

// variableOf returns the environment variable that stands for a flag of serve.
func variableOf(flag string) string {
	return "STATEFULD_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// typedFlags counts how often each flag is on the command line. Variables are not counted.
func typedFlags(parsed *kong.Context) map[string]int {
	typed := map[string]int{}
	for _, step := range parsed.Path {
		if step.Flag != nil {
			typed[step.Flag.Name]++
		}
	}
	return typed
}

// chooseSource decides between --upstream and a config file. Afterwards Config
// is the file's path, or is empty if --upstream is in force.
func (c *serveCmd) chooseSource(typed map[string]int, log *slog.Logger) error {
	c.Config, c.Upstream = strings.TrimSpace(c.Config), strings.TrimSpace(c.Upstream)
	switch {
	case typed["config"] > 0 && c.Config == "":
		return errors.New("--config is empty; give the path of a file")
	case typed["config"] > 0:
	case typed["upstream"] > 0:
		if c.Config != "" {
			log.Warn("STATEFULD_CONFIG is ignored, because --upstream is given")
		}
		if typed["upstream"] > 1 {
			log.Warn("--upstream is given more than once, and only the last counts; to serve several, use --config")
		}
		c.Config = ""
	case c.Config == "" && c.Upstream == "":
		path, err := defaultConfig()
		if err != nil {
			return err
		}
		c.Config = path
	}
	if c.Config == "" {
		return nil
	}
	return c.setAsideUpstreamFlags(typed, log)
}

// setAsideUpstreamFlags refuses the flags that a config file replaces. Their
// variables get only a warning, because Compose always sets one.
func (c *serveCmd) setAsideUpstreamFlags(typed map[string]int, log *slog.Logger) error {
	if i := slices.IndexFunc(upstreamFlags, func(flag string) bool { return typed[flag] > 0 }); i >= 0 {
		return fmt.Errorf("--%s cannot be combined with a config file (--config); put the setting under [[upstream]] in %s", upstreamFlags[i], c.Config)
	}
	var ignored []string
	for _, flag := range upstreamFlags {
		if os.Getenv(variableOf(flag)) != "" {
			ignored = append(ignored, variableOf(flag))
		}
	}
	if ignored != nil {
		log.Warn("these variables are ignored, because a config file names the upstreams", "variables", strings.Join(ignored, ","), "config", c.Config)
	}
	return nil
}

// defaultConfig returns the path of the file in the user's config folder, if there is one.
func defaultConfig() (string, error) {
	const missing = "give --upstream URL or --config FILE"
	path, err := defaultConfigPath()
	if err != nil {
		return "", errors.New(missing + " (see --help)")
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s, or run statefuld init to write %s (see --help)", missing, path)
	}
	return path, nil
}

func defaultConfigPath() (string, error) {
	return disk.ConfigPath("config.toml")
}
