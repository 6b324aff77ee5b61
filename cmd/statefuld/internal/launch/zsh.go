package launch

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Every zsh reads .zshenv, even if it is no login shell. zshFolder names the folder
// of that file, which is the home folder by default.
const zshFolder, zshEnv = "ZDOTDIR", ".zshenv"

// zshEnvScript stands in for the user's .zshenv. It puts their ZDOTDIR back, so that
// zsh and the command find their other files, then reads their own, and drops the secrets.
const zshEnvScript = `%s
source "${ZDOTDIR:-$HOME}/.zshenv"
builtin unset %s
`

var shellName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// guardZsh keeps the user's .zshenv from exporting a secret again, and lets the rest of that
// file work. It leads zsh to a stand-in, which it writes in the given folder. variables are
// those that a command could inherit, as NAME=value, and the last of a name holds.
func guardZsh(profile settings, secrets Secrets, variables []string, standIn string) error {
	values := map[string]string{}
	for _, entry := range variables {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	theirs := filepath.Join(cmp.Or(values[zshFolder], values["HOME"]), zshEnv)
	if _, err := os.Stat(theirs); err != nil {
		return nil //nolint:nilerr // zsh cannot read it either.
	}
	names := secrets.namesIn(slices.Concat(variables, readDotEnv(theirs)))
	names = slices.DeleteFunc(names, func(name string) bool { return !shellName.MatchString(name) })
	if len(names) == 0 {
		return nil
	}
	restore := "unset " + zshFolder
	if folder := values[zshFolder]; folder != "" {
		restore = zshFolder + "='" + strings.ReplaceAll(folder, "'", `'\''`) + "'"
	}
	profile.set(standIn, shellPolicy, "set", zshFolder)
	if err := os.Mkdir(standIn, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(standIn, zshEnv), fmt.Appendf(nil, zshEnvScript, restore, strings.Join(names, " ")), 0o600)
}
