package launch

import "testing"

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
		u.guardShell(profile, Secrets{Variables: []string{"VENDOR"}}, []string{c.variable})
		if got := profile["allow_login_shell"]; got != c.want {
			t.Errorf("with %q and %s, the profile has %v", c.config, c.variable, got)
		}
	}
}
