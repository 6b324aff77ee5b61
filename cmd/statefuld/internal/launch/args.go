package launch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// refusedFlags take Codex away from the private server. Each has the reason.
var refusedFlags = map[string]string{
	"--ignore-user-config": "it drops statefuld's settings too, so your prompt would go to Codex's default provider",
	"--oss":                "it would send your prompt to another provider",
	"--local-provider":     "it would send your prompt to another provider",
	"--remote":             "it would send your prompt to another Codex, which has its own provider",
	"--cloud":              "it would send your prompt to Codex Cloud",
}

const (
	takesNoProfile = "it takes no profile, so it would use your usual provider; --print-config gives settings that it does read"
	runsElsewhere  = "it hands your prompt to another Codex, which has its own provider"
	needsNoModel   = "it asks no model, so run it with codex itself"
)

// refusedCommands cannot run on a profile, or have no use for one. Any other word
// is let through, since it is a prompt, or a command of a newer Codex.
var refusedCommands = map[string]string{
	"app-server": takesNoProfile, "mcp-server": takesNoProfile, "exec-server": takesNoProfile,
	"remote-control": takesNoProfile, "app": takesNoProfile,
	"cloud": runsElsewhere, "cloud-tasks": runsElsewhere, "queue": runsElsewhere, "agents": runsElsewhere,
	"login": needsNoModel, "logout": needsNoModel, "mcp": needsNoModel, "plugin": needsNoModel,
	"features": needsNoModel, "completion": needsNoModel, "update": needsNoModel, "doctor": needsNoModel,
	"sandbox": needsNoModel, "debug": needsNoModel, "apply": needsNoModel, "a": needsNoModel,
	"migrate-rollouts": needsNoModel, "migrate-nfs-db": needsNoModel,
}

// valueFlags are the flags that can stand before a command and take a value,
// which must not be mistaken for the command.
var valueFlags = []string{
	"-p", "--profile", "-c", "--config", "-m", "--model", "-i", "--image", "-s", "--sandbox", "-C", "--cd",
	"-a", "--ask-for-approval", "--enable", "--disable", "--add-dir", "--env", "--remote-auth-token-env",
}

// arguments are the user's arguments for Codex.
type arguments struct {
	profile string   // the user's own, which is merged into ours because Codex takes only one
	rest    []string // all the others, as they were typed

	asksForSearch bool
	isStrict      bool // Codex will refuse a setting that it does not know
}

// parseArguments takes out the user's profile, and refuses whatever would lead
// a prompt past the private server.
func parseArguments(args []string, providerID string) (arguments, error) {
	var parsed arguments
	sawCommand := false
	for len(args) > 0 && args[0] != "--" {
		name, value, length := nextArgument(args)
		typed := args[:length]
		args = args[length:]
		var err error
		switch {
		case name == "-p" || name == "--profile":
			if value == "" || strings.HasPrefix(value, "-") || strings.ContainsAny(value, `/\`) {
				return parsed, fmt.Errorf("after --, %s needs the name of a Codex profile, such as work for work.config.toml", name)
			}
			parsed.profile = value
			continue
		case name == "-c" || name == "--config":
			err = checkOverride(value, providerID)
			parsed.asksForSearch = parsed.asksForSearch || turnsSearchOn(value)
		case name == "--search":
			parsed.asksForSearch = true
		case name == "--strict-config":
			parsed.isStrict = true
		case refusedFlags[name] != "":
			err = fmt.Errorf("cannot pass %s to Codex: %s", name, refusedFlags[name])
		case !strings.HasPrefix(name, "-") && !sawCommand:
			sawCommand = true
			if reason := refusedCommands[name]; reason != "" {
				err = fmt.Errorf("cannot run codex %s: %s", name, reason)
			}
		}
		if err != nil {
			return parsed, err
		}
		parsed.rest = append(parsed.rest, typed...)
	}
	parsed.rest = append(parsed.rest, args...)
	return parsed, nil
}

// nextArgument reads one word, or one flag in any of its spellings: --flag=value,
// --flag value, -fvalue, -f=value or -f value. The length counts the arguments that it took.
func nextArgument(args []string) (name, value string, length int) {
	name = args[0]
	switch {
	case slices.Contains(valueFlags, name) && len(args) > 1:
		return name, args[1], 2
	case strings.HasPrefix(name, "--"):
		name, value, _ = strings.Cut(name, "=")
	case strings.HasPrefix(name, "-") && len(name) > 2:
		name, value = name[:2], strings.TrimPrefix(name[2:], "=")
	}
	return name, value, 1
}

// providerRouteKeys are the keys of a provider's table that say where a request goes, and as whom.
var providerRouteKeys = []string{"base_url", "env_key", "auth", "aws", "experimental_bearer_token", "requires_openai_auth"}

// checkOverride refuses a -c KEY=VALUE that changes the provider, since it outranks our profile.
// Its errors never quote the value, which may be a key.
func checkOverride(override, providerID string) error {
	key, value, _ := strings.Cut(override, "=")
	key = strings.TrimSpace(key)
	path := strings.Split(key, ".")
	changesProvider := false
	switch path[0] {
	case "model_provider":
		changesProvider = strings.Trim(value, ` "'`) != providerID
	case "profile":
		return errors.New("cannot pass -c profile to Codex; name your profile with -p")
	case "model_providers":
		isOurs := len(path) == 1 || path[1] == providerID
		changesProvider = isOurs && (len(path) < 3 || slices.Contains(providerRouteKeys, path[2]))
	}
	if changesProvider {
		return fmt.Errorf("cannot pass -c %s to Codex: it would send your prompt to another provider", key)
	}
	return nil
}
