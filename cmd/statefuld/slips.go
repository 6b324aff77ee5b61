package main

import (
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

// checkValues looks at the flags of any command for values that parse, but are unlikely to be meant.
func checkValues(parsed *kong.Context, log *slog.Logger) error {
	for _, flag := range flagsInForce(parsed) {
		text := strings.TrimSpace(givenText(flag, parsed.Args))
		if isPath(flag) && strings.HasPrefix(text, "~") {
			log.Warn(fmt.Sprintf("--%s starts with a ~ that no shell has expanded, so it is not in your home folder; write the full path", flag.Name))
		}
		if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 && n < leastLikelySize(flag) {
			log.Warn(fmt.Sprintf("--%s has no unit, so it is only %s bytes; add one, as in %[2]sKiB or %[2]sMiB", flag.Name, text))
		}
		if flag.Name == "store" {
			if err := checkStore(text, log); err != nil {
				return err
			}
		}
	}
	return nil
}

// flagsInForce returns the command's flags. The private server of codex also takes its sizes from the variables of serve.
func flagsInForce(parsed *kong.Context) []*kong.Flag {
	flags := parsed.Flags()
	if parsed.Selected().Name == "codex" {
		for _, flag := range serveFlags(parsed) {
			if leastLikelySize(flag) > 0 {
				flags = append(flags, flag)
			}
		}
	}
	return flags
}

func serveFlags(parsed *kong.Context) []*kong.Flag {
	for _, command := range parsed.Model.Children {
		if command.Name == "serve" {
			return command.Flags
		}
	}
	return nil
}

// givenText returns a flag's value as it was written, which kong does not keep.
// The last one on the command line counts, and otherwise the variable.
func givenText(flag *kong.Flag, args []string) (text string) {
	for _, variable := range flag.Envs {
		text = os.Getenv(variable)
	}
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if value, found := strings.CutPrefix(args[i], "--"+flag.Name+"="); found {
			text = value
		} else if args[i] == "--"+flag.Name && i+1 < len(args) {
			text = args[i+1]
		}
	}
	return text
}

func isPath(flag *kong.Flag) bool {
	return strings.HasPrefix(flag.PlaceHolder, "FILE") || flag.PlaceHolder == "DIR" || flag.Name == "store" || flag.Name == "codex"
}

// leastLikelySize returns the number of bytes below which a unit was probably forgotten, or 0 for a flag that is no size.
func leastLikelySize(flag *kong.Flag) float64 {
	switch flag.Target.Interface().(type) {
	case size:
		return 64 << 10
	case amount:
		return 100
	}
	return 0
}
