package launch

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestTheProfileIsTakenOutInEverySpelling(t *testing.T) {
	for _, spelling := range []string{"-p mine", "-pmine", "-p=mine", "--profile mine", "--profile=mine", "-p first -p mine"} {
		for _, line := range []string{spelling + " exec hi", "exec " + spelling + " hi", "exec hi " + spelling} {
			got, err := parseArguments(strings.Fields(line), "ours")
			if err != nil || got.profile != "mine" || !slices.Equal(got.rest, []string{"exec", "hi"}) {
				t.Errorf("%s: %+v, %v", line, got, err)
			}
		}
	}
}

func TestHarmlessArgumentsPass(t *testing.T) {
	for _, line := range []string{
		"", "-", "exec login", "-m cloud resume --last", "-C app", "exec -- --oss -p x", "--future-flag future", "-c",
		`-c model_provider="ours"`, "-c model_providers.ours.stream_max_retries=0", "-c model_providers.other.name=x", "-cmodel=x",
	} {
		args := strings.Fields(line)
		if got, err := parseArguments(args, "ours"); err != nil || got.profile != "" || !slices.Equal(got.rest, args) {
			t.Errorf("%s: %+v, %v", line, got, err)
		}
	}
}

func TestArgumentsThatLeadElsewhereAreRefused(t *testing.T) {
	for _, line := range []string{
		"exec --ignore-user-config", "--oss", "exec resume --local-provider=ollama", "--remote unix://", "--cloud",
		"app-server", "-m x -c a=b mcp-server", "--search cloud exec", "queue", "login", "debug models",
		"-c model_provider=SECRET", "exec --config=model_provider=SECRET", "-cmodel_provider=SECRET", "-c profile=SECRET",
		"-c model_providers.ours.base_url=SECRET", "-c model_providers.ours={base_url='SECRET'}", "-c model_providers={}",
		"-p", "--profile=", "-p ../x", "-p --oss",
	} {
		if _, err := parseArguments(strings.Fields(line), "ours"); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func FuzzArguments(f *testing.F) {
	f.Add("exec -p mine -c a=b --profile=x -- -p y")
	f.Fuzz(func(t *testing.T, line string) {
		first, err := parseArguments(strings.Split(line, " "), "ours")
		if err != nil {
			return
		}
		if again, err := parseArguments(first.rest, "ours"); err != nil || again.profile != "" {
			t.Errorf("Codex would get %q: %v", first.rest, err)
		}
	})
}

func mustParse(t *testing.T, text string) settings {
	s, err := parseSettings([]byte(text))
	testkit.Must(t, err)
	return s
}

func TestProfileLeadsEveryJobToUs(t *testing.T) {
	u := &User{
		config: mustParse(t, "review_model = 'gone'\nagents.default_subagent_model = 'b'\nmodel_providers.usual.base_url = 'http://usual'"),
		profile: mustParse(t, "model_provider = 'usual'\nweb_search = 'live'\nshell_environment_policy.set.MINE = 'kept'\n"+
			"model_providers.ours = { base_url = 'http://old', auth.command = 'old' }"),
	}
	run := Run{ProviderID: "ours", BaseURL: "http://private", Model: "a", Models: []Model{{ID: "a"}, {ID: "b"}}}
	profile, err := u.profileFor(run, "")
	testkit.Must(t, err)
	for path, want := range map[string]string{
		"model_provider": "ours", "review_model": "a", "agents.default_subagent_model": "b", "shell_environment_policy.set.MINE": "kept",
		"openai_base_url": run.BaseURL, "model_providers.usual.base_url": run.BaseURL, "model_providers.ours.base_url": run.BaseURL,
		"web_search": "live", "model_providers.ours.auth.command": "", "model_providers.ours.env_key": keyVariable,
	} {
		if got := profile.text(strings.Split(path, ".")...); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
	u.config = mustParse(t, "model_providers.ours.aws.region = 'x'")
	if _, err := u.profileFor(run, ""); err == nil {
		t.Error("a provider that signs for AWS was reused")
	}
}

func TestOnlyWhatCodexChangedIsKept(t *testing.T) {
	dir := t.TempDir()
	u, profile := &User{choicesPath: filepath.Join(dir, "choices.toml")}, filepath.Join(dir, "profile")
	testkit.Must(t, mustParse(t, "removed = 1\nprojects.other.trust_level = 'trusted'").write(u.choicesPath))
	const same = "model = 'a'\nmodel_provider = 'ours'\nprojects.mine.trust_level = 'trusted'\n"
	testkit.Must(t, mustParse(t, same+"model_reasoning_effort = 'low'\nprojects.'/a.b'.trust_level = 'trusted'").write(profile))
	testkit.Must(t, u.keepChoices(mustParse(t, same+"removed = 1"), profile))
	got, err := readSettings(u.choicesPath)
	want := mustParse(t, "model = 'a'\nmodel_reasoning_effort = 'low'\nprojects.other.trust_level = 'trusted'\nprojects.'/a.b'.trust_level = 'trusted'")
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("kept %v, %v", got, err)
	}
}

func TestEnvironment(t *testing.T) {
	got := environment([]string{"A=1", "STATEFULD_SERVER_KEY=sk", "NO_PROXY=a, b", "no_proxy=b,c"}, "KEY", Secrets{})
	if want := []string{"A=1", "no_proxy=127.0.0.1,a,b,c", "NO_PROXY=127.0.0.1,a,b,c", keyVariable + "=KEY"}; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
	if got := environment([]string{"no_proxy=*"}, "", Secrets{}); got[0] != "no_proxy=*" || got[1] != "NO_PROXY=*,127.0.0.1" {
		t.Errorf("%q", got)
	}
}

func TestUnusableSettingsAreNamed(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{".env", "A=1\r\nexport NO_PROXY=\"localhost\"\r\n", "sets NO_PROXY without"},
		{".env", "NO_PROXY=\"localhost,127.0.0.1\"\r\n", ""},
		{"config.toml", "a = 1\nb =", "config.toml: line 2"},
		{"mine.config.toml", "[", "mine.config.toml: line 1"},
	} {
		home := t.TempDir()
		for _, variable := range []string{"CODEX_HOME", "HOME", "XDG_CONFIG_HOME", "AppData"} {
			t.Setenv(variable, home)
		}
		testkit.Must(t, os.WriteFile(filepath.Join(home, c.file), []byte(c.text), 0o600))
		_, err := ReadUser([]string{"-p", "mine"}, "ours")
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q in %s: %v", c.text, c.file, err)
		}
	}
}

func TestStrayCharacterInSettingsIsNamed(t *testing.T) {
	_, err := parseSettings([]byte("\uFEFF\nmodel =\u00A0'm'"))
	if err == nil || !strings.Contains(err.Error(), "line 2") || !strings.Contains(err.Error(), "U+00A0") {
		t.Errorf("got %v", err)
	}
}
