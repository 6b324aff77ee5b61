package launch

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestAPlaceholderCostsNoVariable(t *testing.T) {
	secrets := Secrets{Values: []string{"", "ollama", "lm-studio"}}
	for name, value := range map[string]string{"EMPTY": "", "USER": "ollama", "PATH": "/bin:/opt/lm-studio/bin"} {
		if secrets.areIn(name, value) {
			t.Errorf("%s was taken for a secret", name)
		}
	}
}

func TestLoginShellsAreOffOnlyWhereTheyCouldLeak(t *testing.T) {
	for _, c := range []struct {
		config, variable string
		want             any
	}{
		{"", "A=1", nil},
		{"", "VENDOR=1", false},
		{"shell_environment_policy.set.VENDOR = '1'", "A=1", false},
		{"allow_login_shell = true", "VENDOR=1", nil},
	} {
		u, profile := &User{home: t.TempDir(), config: mustParse(t, c.config)}, settings{}
		testkit.Must(t, u.guardShell(profile, Secrets{Variables: []string{"VENDOR"}}, []string{c.variable}, filepath.Join(u.home, "zsh")))
		if got := profile["allow_login_shell"]; got != c.want {
			t.Errorf("with %q and %s, the profile has %v", c.config, c.variable, got)
		}
	}
}

func TestBashEnvIsOffOnlyWhereItCouldLeak(t *testing.T) {
	for _, c := range []struct {
		file, variable string
		want           any
	}{
		{"export A=1", "B=1", nil},
		{"export VENDOR=1", "B=1", ""},
		{". ~/.keys", "VENDOR=1", ""},
	} {
		u, profile := &User{home: t.TempDir()}, settings{}
		path := filepath.Join(u.home, "start.sh")
		if err := os.WriteFile(path, []byte(c.file), 0o600); err != nil {
			t.Fatal(err)
		}
		testkit.Must(t, u.guardShell(profile, Secrets{Variables: []string{"VENDOR"}}, []string{c.variable, "BASH_ENV=" + path}, filepath.Join(u.home, "zsh")))
		if got := profile.table("shell_environment_policy", "set")["BASH_ENV"]; got != c.want {
			t.Errorf("with %q and %s, BASH_ENV is set to %v", c.file, c.variable, got)
		}
	}
}
