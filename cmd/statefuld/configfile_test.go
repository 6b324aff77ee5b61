package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/testkit"
)

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testkit.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// defaultUpstream is a config file with one upstream, which serves every model.
func defaultUpstream(url, settings string) string {
	return fmt.Sprintf("[[upstream]]\nname = 'a'\nurl = '%s'\ndefault = true\n%s\n", url, settings)
}

// startAndStop runs serve as far as its announcement, and returns all that it said.
func startAndStop(t *testing.T, flags string) (string, error) {
	ctx, stop := context.WithCancel(t.Context())
	stop()
	var said strings.Builder
	err := run(ctx, strings.Fields("serve --store memory --listen 127.0.0.1:0 "+flags), console{&said, &said})
	return said.String(), err
}

func TestFlagsOrConfigFile(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("A_KEY", "HIDDEN")
	const url = "http://127.0.0.1:1/v1"
	writeFile(t, "own.toml", defaultUpstream(url+"?key=HIDDEN", "key_env = 'A_KEY'\n[[model]]\nname = 'first'\nupstream = 'a'"))
	writeFile(t, "pass.toml", defaultUpstream(url, "pass_client_key = true"))
	for _, c := range []struct{ variable, flags, says, refusal string }{
		{flags: "--config own.toml --no-auto-adapt", says: "key=own models=first"},
		{flags: "--config own.toml", says: `model = "first"`},
		{flags: "--config own.toml", says: "to any value"},
		{flags: "--config pass.toml --allow-any-key", says: "to your key for a"},
		{flags: "--upstream " + url + " --upstream demo", says: "only the last counts"},
		{variable: "STATEFULD_CONFIG=own.toml", says: "config=own.toml"},
		{variable: "STATEFULD_CONFIG=own.toml", flags: "--upstream demo", says: "STATEFULD_CONFIG is ignored"},
		{variable: "STATEFULD_UPSTREAM=demo", flags: "--config own.toml", says: "variables=STATEFULD_UPSTREAM "},
		{variable: "STATEFULD_UPSTREAM_KEY=HIDDEN", flags: "--config pass.toml --allow-any-key", says: "variables=STATEFULD_UPSTREAM_KEY"},
		{variable: "STATEFULD_UPSTREAM_KEY=", flags: "--config pass.toml", says: "key=client"},

		{flags: "--config=", refusal: "--config is empty"},
		{flags: "--config own.toml --upstream demo", refusal: "--upstream cannot be combined"},
		{variable: "STATEFULD_CONFIG=own.toml", flags: "--profile auto", refusal: "--profile cannot be combined"},
		{flags: "--config own.toml --allow-any-key", refusal: `: key_env in [[upstream]] "a": --allow-any-key`},
		{flags: "--config pass.toml --api-key HIDDEN", refusal: ": pass_client_key in"},
		{flags: "--upstream demo --upstream-api messages", refusal: "only the Responses API"},
	} {
		t.Run(c.variable+" "+c.flags, func(t *testing.T) {
			if name, value, found := strings.Cut(c.variable, "="); found {
				t.Setenv(name, value)
			}
			said, err := startAndStop(t, c.flags)
			if (err != nil) != (c.refusal != "") || !strings.Contains(fmt.Sprint(err), c.refusal) ||
				!strings.Contains(said, c.says) || strings.Contains(fmt.Sprint(said, err), "HIDDEN") {
				t.Errorf("got %v after:\n%s", err, said)
			}
		})
	}
}

func TestDefaultConfigFile(t *testing.T) {
	for _, variable := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(variable, t.TempDir())
	}
	dir, err := os.UserConfigDir()
	testkit.Must(t, err)
	path := filepath.Join(dir, "statefuld", "config.toml")
	if _, err := startAndStop(t, ""); err == nil || !strings.Contains(err.Error(), "--upstream") || !strings.Contains(err.Error(), path) {
		t.Errorf("with no file: %v", err)
	}
	writeFile(t, path, defaultUpstream("http://127.0.0.1:1", ""))
	if said, err := startAndStop(t, ""); err != nil || !strings.Contains(said, "config.toml") {
		t.Errorf("with the file: %v after:\n%s", err, said)
	}
	t.Setenv("STATEFULD_UPSTREAM", "demo")
	if said, err := startAndStop(t, ""); err != nil || strings.Contains(said, " config=") {
		t.Errorf("with an upstream too: %v after:\n%s", err, said)
	}
}

func TestConfigIsReadAgain(t *testing.T) {
	t.Parallel()
	up, dir := testkit.NewUpstream(t), t.TempDir()
	keyFile := writeFile(t, filepath.Join(dir, "key"), "old")
	path := writeFile(t, filepath.Join(dir, "config.toml"), defaultUpstream(up.URL, "key_file = 'key'"))
	s := startServer(t, "--config", path, "--api-key", "ours")
	c := s.client("ours")
	id := c.Must(`"input":"go"`).ID()
	reload := func(logged string) {
		t.Helper()
		s.Signal(syscall.SIGHUP)
		testkit.Eventually(t, "the log has "+logged, func() bool { return strings.Contains(s.Log(), logged) })
		c.Must(`"previous_response_id":%q,"input":"on"`, id)
		if got := up.Last().Header.Get("Authorization"); got != "Bearer new" {
			t.Errorf("after %q the upstream got %q", logged, got)
		}
	}
	writeFile(t, keyFile, "new")
	reload("config read again")
	writeFile(t, path, defaultUpstream(up.URL, "bad_key = 1"))
	reload("line 5: bad_key")
	writeFile(t, path, defaultUpstream(up.URL, "pass_client_key = true"))
	reload(": pass_client_key in")
}

func TestFlagsHoldForTheUpstreamsOfAFile(t *testing.T) {
	t.Parallel()
	up := testkit.NewUpstream(t)
	up.Always(testkit.Paused("never ends", nil))
	path := writeFile(t, filepath.Join(t.TempDir(), "config.toml"), defaultUpstream(up.URL, ""))
	c := startServer(t, "--config", path, "--upstream-idle-timeout", "200ms").client("k")
	c.Send(`"input":"go"`)
	if last := string(c.Read().Last()); !strings.Contains(last, "--upstream-idle-timeout") {
		t.Errorf("the turn ended with %s", last)
	}
}

func TestAdviceNamesNoFlagThatAFileReplaces(t *testing.T) {
	hints := []httpapi.Hint{httpapi.HintPassField}
	for hint := range advice {
		hints = append(hints, hint)
	}
	for _, hint := range hints {
		got := (&serveCmd{sourceFlags: sourceFlags{Config: "config.toml"}}).adviser()(&httpapi.Error{Hint: hint})
		for _, flag := range upstreamFlags {
			if got == "" || strings.Contains(got, "--"+flag+" ") {
				t.Errorf("the advice for %s is %q", hint, got)
			}
		}
	}
	got := advisePermanentInFile("a")(&httpapi.Error{Hint: httpapi.HintDropField, Param: "seed"})
	if got != "drop_fields = ['seed'] in the [[upstream]] a" {
		t.Errorf("the log would say %q", got)
	}
}

func TestAFileReplacesEveryFlagOfTheUpstream(t *testing.T) {
	parsed, err := newParser(&cli{}, console{io.Discard, io.Discard}).Parse([]string{"serve"})
	testkit.Must(t, err)
	var flags []string
	for _, flag := range parsed.Flags() {
		if flag.Group != nil && flag.Group.Key == "Upstream" && flag.Name != "config" && flag.Name != "no-auto-adapt" {
			flags = append(flags, flag.Name)
		}
	}
	if fmt.Sprint(flags) != fmt.Sprint(upstreamFlags) {
		t.Errorf("the group has %v, and upstreamFlags has %v", flags, upstreamFlags)
	}
}
