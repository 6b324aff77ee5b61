//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestTabInRealShells(t *testing.T) {
	t.Parallel()
	const startOfLine, left = "\x01", "\x02"
	for shell, flags := range map[string][]string{"bash": {"--norc"}, "zsh": {"-f"}, "fish": {"--no-config"}} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			term := startShell(t, shell, flags...)
			for keys, want := range map[string]string{
				"ben\t":                         "<bench>",
				"serve --store-false conn\t":    "<serve><--store-false><connection>",
				"serve --log-format=j\t":        "<serve><--log-format=json>",
				"serve --config my\t":           "<serve><--config><my models.toml>",
				"serve --config=my\t":           "<serve><--config=my models.toml>",
				"serve --config ~/my\t":         "<serve><--config><" + term.cmd.Dir + "/my models.toml>",
				"bench my\t":                    "<bench><my models.toml>",
				"doc x" + left + left + "\t":    "<doctor><x>",
				"serve --config 模型模型 --liste\t": "<serve><--config><模型模型><--listen>",
			} {
				// The completed line becomes the arguments of printf, which shows each of its words.
				term.press("statefuld " + keys + startOfLine + "printf '<%s>' \r")
				term.await("<statefuld>" + want)
			}
		})
	}
}

// startShell starts a shell in an empty home, and gives it the line that the manual gives.
// The program's folder has a space in its name.
func startShell(t *testing.T, shell string, flags ...string) *terminal {
	cmd := exec.CommandContext(t.Context(), testkit.Program(t, shell), flags...)
	self, err := os.Executable()
	testkit.Must(t, err)
	cmd.Dir = t.TempDir()
	bin := filepath.Join(cmd.Dir, "a folder")
	testkit.Must(t, os.Mkdir(bin, 0o700))
	testkit.Must(t, os.Symlink(self, filepath.Join(bin, "statefuld")))
	testkit.Must(t, os.WriteFile(filepath.Join(cmd.Dir, "my models.toml"), nil, 0o600))
	cmd.Env = []string{
		roleVariable + "=statefuld", "HOME=" + cmd.Dir, "PATH=" + bin + ":" + os.Getenv("PATH"), "TERM=dumb", "LC_ALL=C.UTF-8",
		"GORACE=atexit_sleep_ms=0", // The race detector would otherwise wait a second after each Tab.
	}
	lines := matches(manual(t, "install.md"), `(?m)^(.*statefuld completion `+shell+`.*?) +#`)
	if len(lines) != 1 {
		t.Fatalf("install.md has these lines for %s: %q", shell, lines)
	}
	term := startTerminal(t, cmd)
	term.press(lines[0] + "; printf '<%s>' ready\r")
	term.await("<ready>")
	return term
}
