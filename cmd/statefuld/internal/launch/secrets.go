package launch

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Secrets are what the model's commands must not find in their environment, since one
// env would put it in the prompt. Every variable that starts with STATEFULD_ counts too.
type Secrets struct {
	Variables []string // by name
	Values    []string // under any name, as after --upstream-key "$MY_KEY"
}

// People give placeholders such as "none" and "lm-studio" to servers that need no key,
// and those must not cost them a variable such as PATH. So a short value is no secret, and
// one of middling length counts only as a word by itself.
const shortestSecret, shortestSecretInText = 8, 16

// areIn reports whether a variable holds one of the secrets. Windows ignores the case of names.
func (s Secrets) areIn(name, value string) bool {
	return strings.HasPrefix(strings.ToUpper(name), "STATEFULD_") ||
		slices.ContainsFunc(s.Variables, func(secret string) bool { return strings.EqualFold(secret, name) }) ||
		slices.ContainsFunc(s.Values, func(secret string) bool {
			if len(secret) >= shortestSecretInText {
				return strings.Contains(value, secret)
			}
			return len(secret) >= shortestSecret && slices.Contains(strings.Fields(value), secret)
		})
}

// namesIn returns the names of those variables, given as NAME=value, that hold a secret.
func (s Secrets) namesIn(variables []string) (names []string) {
	for _, entry := range variables {
		if name, value, _ := strings.Cut(entry, "="); s.areIn(name, value) {
			names = append(names, name)
		}
	}
	return names
}

const shellPolicy = "shell_environment_policy"

// bashEnv names a file that bash reads before every command, even if it is no login shell.
const bashEnv = "BASH_ENV"

// guardShell closes, in a run's profile, the ways by which a secret reaches the model's
// commands although Codex was started without it. ours is statefuld's own environment,
// and zshStandIn is where [guardZsh] may make its folder.
func (u *User) guardShell(profile settings, secrets Secrets, ours []string, zshStandIn string) error {
	const loginShell = "allow_login_shell"
	inForce := layered(u.config, profile)
	variables := slices.Concat(ours, readDotEnv(filepath.Join(u.home, ".env")))
	for name := range inForce.table(shellPolicy, "set") {
		variables = append(variables, name+"="+inForce.text(shellPolicy, "set", name))
	}
	hasBashEnv := false
	for _, entry := range slices.Clone(variables) {
		if path, found := strings.CutPrefix(entry, bashEnv+"="); found {
			hasBashEnv, variables = true, append(variables, readDotEnv(os.ExpandEnv(path))...)
		}
	}
	profile.set("", shellPolicy, "set", keyVariable) // Codex itself needs this one.
	for _, name := range secrets.namesIn(variables) {
		profile.set("", shellPolicy, "set", name)
		if hasBashEnv {
			profile.set("", shellPolicy, "set", bashEnv)
		}
		// A login shell reads the user's start-up files, which is where keys are usually exported.
		if inForce[loginShell] == nil {
			profile[loginShell] = false
		}
	}
	return guardZsh(profile, secrets, variables, zshStandIn)
}

var dotEnvLine = regexp.MustCompile(`(?m)^[\s\x{FEFF}]*(?:export\s+)?([\w.]+)[ \t]*=(.*)$`)

// readDotEnv returns, as NAME=value, the variables that Codex adds to its own environment from a file.
func readDotEnv(path string) (variables []string) {
	text, _ := os.ReadFile(path) // Codex too goes on without a file that it cannot read.
	for _, line := range dotEnvLine.FindAllStringSubmatch(string(text), -1) {
		variables = append(variables, line[1]+"="+strings.Trim(line[2], " \t\r\"'"))
	}
	return variables
}
