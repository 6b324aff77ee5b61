package main

import (
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
)

const variablePrefix = "STATEFULD_"

var (
	// otherVariables are ours, but stand for no flag. Commands that Codex runs inherit the second.
	otherVariables = []string{serverKeyVariable, "STATEFULD_RUN_KEY"}
	// serviceVariable matches the NAME=value that Kubernetes sets for a service whose name starts with statefuld.
	serviceVariable = regexp.MustCompile(`^\w+(_SERVICE_(HOST|PORT\w*)=|_PORT_\d+_(TCP|UDP|SCTP)\w*=|_PORT=(tcp|udp|sctp)://)`)
	// guessedFlags has the flag that is meant by a guess which is not close to it in spelling.
	guessedFlags = map[string]string{
		"UPSTREAM_API_KEY": "upstream-key", "UPSTREAM_URL": "upstream", "URL": "upstream", "BASE_URL": "upstream",
		"KEY": "api-key", "KEYS": "api-key", "PORT": "listen", "HOST": "listen", "ADDR": "listen",
		"REDIS": "store", "REDIS_URL": "store", "CONFIG_FILE": "config", "CONFIG_PATH": "config",
		"SEARCH_API_KEY": "search-key", "SEARCH_SERVICE": "search", "WEB_SEARCH": "search",
	}
)

// warnOfUnknownVariables names each variable that looks meant for us, and that nothing reads.
// It never logs a value. It is called after the config file was read, or the start has failed.
func (c *serveCmd) warnOfUnknownVariables(parsed *kong.Context, log *slog.Logger) {
	known := slices.Clone(otherVariables)
	for _, flag := range serveFlags(parsed) {
		known = append(known, flag.Envs...)
	}
	// A file that could not be read may name any variable as key_env.
	knowsAll := c.Config == "" || c.keyVariables != nil
	for _, entry := range slices.Sorted(slices.Values(os.Environ())) {
		name, value, _ := strings.Cut(entry, "=")
		upper := strings.ToUpper(name)
		// The variable is looked up again because Windows ignores the case of its name.
		if slices.Contains(known, upper) && os.Getenv(upper) == value || c.keyVariables[name] || serviceVariable.MatchString(entry) {
			continue
		}
		if meant := meantVariable(upper, known); meant != "" {
			log.Warn("a variable is ignored, because no setting has its name; did you mean "+meant+"?", "variable", name)
		} else if knowsAll && strings.HasPrefix(upper, variablePrefix) {
			log.Warn("a variable is ignored, because no setting has its name; statefuld help serve lists them", "variable", name)
		}
	}
}

// meantVariable returns the known variable that is nearest to a name, or "" if none is near.
func meantVariable(name string, known []string) string {
	setting, isOurs := strings.CutPrefix(name, variablePrefix)
	if !isOurs {
		return config.Nearest(name, known, 2) // The prefix itself may be misspelled.
	}
	if flag, found := guessedFlags[setting]; found {
		return variableOf(flag)
	}
	return config.Nearest(name, known, max(2, len(setting)/3))
}
