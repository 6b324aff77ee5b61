package launch

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestZshEnvWorksWithoutItsSecrets(t *testing.T) {
	zsh := testkit.Program(t, "zsh")
	for name, c := range map[string]struct {
		folder, file, variable string
		wantsStandIn           bool
	}{
		"a key in the file":         {"", "export ACME=HIDDEN", "A=1", true},
		"a key that it computes":    {"", "export $(echo ACME)=HIDDEN", "ACME=HIDDEN", true},
		"a file that returns early": {"", "export ACME=HIDDEN\nreturn", "A=1", true},
		"a name that zsh refuses":   {"", "export ACME=HIDDEN", "STATEFULD_A;B)=1", true},
		"a folder of their own":     {"it's $mine", "export ACME=HIDDEN", "A=1", true},
		"no key":                    {"", "", "A=1", false},
	} {
		t.Run(name, func(t *testing.T) {
			u, profile, home := &User{home: t.TempDir()}, settings{}, t.TempDir()
			folder, env, theirs := filepath.Join(home, c.folder), []string{"HOME=" + home}, "unset"
			if c.folder != "" {
				env, theirs = append(env, "ZDOTDIR="+folder), folder
			}
			testkit.Must(t, os.MkdirAll(folder, 0o700))
			testkit.Must(t, os.WriteFile(filepath.Join(folder, ".zshenv"), []byte("typeset MINE=kept\n"+c.file), 0o600))
			testkit.Must(t, u.guardShell(profile, Secrets{Variables: []string{"ACME"}}, append(env, c.variable), filepath.Join(u.home, "zsh")))

			cmd := exec.CommandContext(t.Context(), zsh, "-c", `print -r "$MINE [$ACME] ${ZDOTDIR-unset}"`)
			cmd.Env = env
			standIn := profile.text(shellPolicy, "set", "ZDOTDIR")
			if standIn != "" {
				cmd.Env = append(cmd.Env, "ZDOTDIR="+standIn)
			}
			out, err := cmd.CombinedOutput()
			if err != nil || string(out) != "kept [] "+theirs+"\n" || (standIn != "") != c.wantsStandIn {
				t.Errorf("with the stand-in %q, zsh printed %q: %v", standIn, out, err)
			}
		})
	}
}

func TestNoStandInWithoutAZshEnv(t *testing.T) {
	profile, home := settings{}, t.TempDir()
	testkit.Must(t, guardZsh(profile, Secrets{}, []string{"HOME=" + home, "STATEFULD_A=1"}, filepath.Join(home, "zsh")))
	if len(profile) > 0 {
		t.Errorf("the profile has %v", profile)
	}
}
