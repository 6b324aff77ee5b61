package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/alecthomas/kong"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/launch"
	"github.com/statefuld/statefuld/internal/status"
)

// minSecretLength keeps a stand-in key, such as the "x" or "ollama" of a local server, from being found in every word.
const minSecretLength = 8

// resumeAdvice gives the command that goes on with a thread. Codex's own hint does not
// work, since the thread's provider exists only while statefuld codex runs.
func resumeAdvice(ours [][]string, codex launch.Resumption, secrets []string) string {
	var leftOut []string
	shown := func(flags [][]string) (words []string) {
		for _, flag := range flags {
			switch {
			case len(flag) > 1 && !canShow(flag[0], flag[1], secrets):
				leftOut = append(leftOut, flag[0])
			case len(flag) > 1 && strings.HasPrefix(flag[1], "-"): // Apart, it would be read as a flag.
				words = append(words, flag[0]+"="+flag[1])
			default:
				words = append(words, flag...)
			}
		}
		return words
	}
	command := slices.Concat([]string{filepath.ToSlash(os.Args[0]), "codex"}, shown(ours), []string{"--"}, shown(codex.Flags), codex.Command)
	var missing []string
	if leftOut != nil {
		missing = append(missing, "your "+strings.Join(slices.Compact(leftOut), ", ")+" (not shown here)")
	}
	if codex.NeedsPrompt {
		missing = append(missing, "a prompt")
	}
	lead := "to resume this thread, run"
	if missing != nil {
		lead = "to resume this thread, add " + strings.Join(missing, " and ") + " to"
	}
	return lead + ":\n  " + shellescape.QuoteCommand(command)
}

// canShow reports whether a flag's value is free of keys, and of anything that a terminal would act on.
func canShow(flag, value string, secrets []string) bool {
	switch {
	case strings.HasSuffix(flag, "-key"), flag == "--upstream-header":
		return false
	case (flag == "--set-field" || flag == "-c") && launch.MayHoldKey(value):
		return false
	}
	return status.Visible(value) == value && secretsInURL(value) == nil &&
		!slices.ContainsFunc(secrets, func(secret string) bool { return len(secret) >= minSecretLength && strings.Contains(value, secret) })
}

// flagsAsTyped returns each of our flags on the command line, with its value. A --model
// gets the model that the thread last used, since the user may have changed it with /model.
func flagsAsTyped(parsed *kong.Context, model string) (flags [][]string) {
	takesValue := map[string]bool{}
	for _, flag := range parsed.Flags() {
		takesValue["--"+flag.Name] = !flag.IsBool()
	}
	for args := parsed.Args; len(args) > 0 && args[0] != "--"; args = args[1:] {
		name, value, isJoined := strings.Cut(args[0], "=")
		if !isJoined && takesValue[name] && len(args) > 1 {
			args = args[1:]
			value = args[0]
		}
		switch hasValue, isFlag := takesValue[name]; {
		case name == "--model":
			flags = append(flags, []string{name, cmp.Or(model, value)})
		case hasValue:
			flags = append(flags, []string{name, value})
		case isFlag:
			flags = append(flags, args[:1])
		}
	}
	return flags
}
