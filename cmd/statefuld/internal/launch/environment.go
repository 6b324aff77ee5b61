package launch

import (
	"fmt"
	"slices"
	"strings"
)

const (
	keyVariable   = "STATEFULD_RUN_KEY" // gives Codex the key of the private server
	unsetVariable = "STATEFULD_UNSET"   // Codex leaves out a header whose variable is not set
	loopbackHost  = "127.0.0.1"
)

// environment returns Codex's environment, given ours. Codex sends even loopback
// requests to a proxy, so the private server is added to the exceptions.
func environment(ours []string, key string, secrets Secrets) []string {
	var env, exceptions []string
	for _, entry := range ours {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case strings.EqualFold(name, "NO_PROXY"):
			exceptions = append(exceptions, splitHosts(value)...)
		case !secrets.areIn(name, value):
			env = append(env, entry)
		}
	}
	exceptions = slices.Compact(slices.Sorted(slices.Values(append(exceptions, loopbackHost))))
	upper := strings.Join(exceptions, ",")
	lower := upper
	// curl reads the lower-case name first, and knows this wildcard only when it stands alone.
	if slices.Contains(exceptions, "*") {
		lower = "*"
	}
	return append(env, "no_proxy="+lower, "NO_PROXY="+upper, keyVariable+"="+key)
}

func splitHosts(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(", \t\r\"'", r) })
}

// checkDotEnv refuses a .env file in Codex's home that takes away our exception
// from the proxy. Codex lets that file replace the variables that it was started with.
func checkDotEnv(path string) error {
	for _, entry := range readDotEnv(path) {
		if hosts, found := strings.CutPrefix(entry, "NO_PROXY="); found && !slices.Contains(splitHosts(hosts), loopbackHost) {
			return fmt.Errorf("%s sets NO_PROXY without %s, so your prompt could go to a proxy; add it there", path, loopbackHost)
		}
	}
	return nil
}
