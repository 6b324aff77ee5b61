//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

// A launchUser has Codex set up for a usual provider and a proxy, which must get nothing.
type launchUser struct {
	t           *testing.T
	codex, home string
	work        string
	usualURL    string
	config      string
	env         []string
}

func newLaunchUser(t *testing.T, codex string) *launchUser {
	usual := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the usual provider or the proxy got %s %s", r.Method, r.RequestURI)
		w.WriteHeader(http.StatusBadRequest)
	}))
	t.Cleanup(usual.Close)
	u := &launchUser{t: t, codex: codex, home: t.TempDir(), work: t.TempDir(), usualURL: usual.URL}
	u.env = []string{
		roleVariable + "=statefuld", "PATH=" + os.Getenv("PATH"), "HOME=" + u.home, "CODEX_HOME=" + u.home, "SHELL=/bin/bash",
		"XDG_CONFIG_HOME=" + u.home, "XDG_STATE_HOME=" + u.home, "HTTP_PROXY=" + usual.URL, "HTTPS_PROXY=" + usual.URL,
	}
	u.configure("")
	t.Cleanup(func() {
		if now := readDoc(t, filepath.Join(u.home, "config.toml")); now != u.config {
			t.Errorf("config.toml was changed to\n%s", now)
		}
		if left := u.runFiles(); len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
	})
	return u
}

// configure writes config.toml. Its last table is that of the provider "usual", and more goes on from there.
// The working folder is trusted already, or Codex 0.144 would note that there, as it does when it runs alone.
func (u *launchUser) configure(more string) {
	u.config = fmt.Sprintf(`model = "gpt-5.5"
review_model = "gpt-5.5"
model_provider = "usual"
`+testkit.QuietCodex+`
[projects.%q]
trust_level = "trusted"

[model_providers.usual]
name = "usual"
base_url = %q
%s
`, u.work, u.usualURL, more)
	writeFile(u.t, filepath.Join(u.home, "config.toml"), u.config)
}

func (u *launchUser) runFiles() []string {
	files, err := filepath.Glob(filepath.Join(u.home, "statefuld-run-*"))
	testkit.Must(u.t, err)
	return files
}

// command returns statefuld codex with some arguments.
func (u *launchUser) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	testkit.Must(u.t, err)
	ctx, cancel := context.WithTimeout(context.Background(), 3*testkit.Patience)
	u.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self, append([]string{"codex", "--codex", u.codex}, args...)...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = u.work, u.env, time.Second
	return cmd
}

func (u *launchUser) run(args ...string) (stdout, stderr string, status int) {
	var out, log bytes.Buffer
	cmd := u.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &log
	if err := cmd.Run(); cmd.ProcessState == nil {
		u.t.Fatal(err)
	}
	return strings.TrimSpace(out.String()), log.String(), cmd.ProcessState.ExitCode()
}

// mustExec runs codex exec, and wants the answer "fine". It returns what else Codex printed.
func (u *launchUser) mustExec(flags []string, args ...string) (log string) {
	u.t.Helper()
	out, log, status := u.run(slices.Concat(flags, []string{"--", "exec", "--skip-git-repo-check"}, args)...)
	if out != "fine" || status != 0 {
		u.t.Fatalf("exec %q printed %q, with status %d: %s", args, out, status, log)
	}
	return log
}

// listingUpstream lists the models a and b, and answers "fine".
func listingUpstream(t *testing.T) *testkit.Upstream {
	up := testkit.NewUpstream(t)
	up.Always(func(w http.ResponseWriter, r testkit.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, `{"data":[{"id":"a"},{"id":"b"}]}`)
			return
		}
		testkit.Say("fine")(w, r)
	})
	return up
}

func TestLaunchKeepsTheUsersSettingsAndHidesKeys(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		up, u := listingUpstream(t), newLaunchUser(t, o.Program)
		u.env = append(u.env, "STATEFULD_UPSTREAM_KEY=sk-provider", "STATEFULD_SERVER_KEY=sk-team")
		writeFile(t, filepath.Join(u.home, "mine.config.toml"), "\uFEFFmodel_provider = 'usual'\r\nmodel = 'b'\r\ndeveloper_instructions = 'MINE'\r\n")
		up.Then(func(w http.ResponseWriter, _ testkit.Request) { fmt.Fprint(w, `{"data":[{"id":"a"},{"id":"b"}]}`) },
			testkit.Stream(testkit.Events(shell("c", `echo "keys:[$STATEFULD_RUN_KEY$STATEFULD_UPSTREAM_KEY$STATEFULD_SERVER_KEY]"`))...))
		u.mustExec([]string{"--upstream", up.URL}, "--profile=mine", "-c", `model_reasoning_effort="low"`, "hello")
		last := up.Last()
		for _, want := range []string{"MINE", "keys:[]", `"effort":"low"`, `"model":"b"`, "apply_patch"} {
			if !bytes.Contains(last.Body, []byte(want)) {
				t.Errorf("the request lacks %s", want)
			}
		}
		if key := last.Header.Get("Authorization"); key != "Bearer sk-provider" {
			t.Errorf("the upstream got the key %q", key)
		}
	})
}

func TestLaunchReusesAProviderWithoutItsCredentials(t *testing.T) {
	t.Parallel()
	for name, credentials := range map[string]string{
		"headers": "env_key = 'UNSET'\nrequires_openai_auth = true\nexperimental_bearer_token = 'OLD'\nquery_params = { key = 'OLD' }\n" +
			"http_headers = { Authorization = 'Bearer OLD', X-Codex-Team = 'OLD' }\nenv_http_headers = { OpenAI-Project = 'OLD_PROJECT' }",
		"command": "auth = { command = 'echo', args = ['OLD'] }",
	} {
		t.Run(name, func(t *testing.T) {
			testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
				up, u := listingUpstream(t), newLaunchUser(t, o.Program)
				u.env = append(u.env, "OLD_PROJECT=OLD", "NO_PROXY=*")
				u.configure(credentials)
				u.mustExec([]string{"--upstream", up.URL, "--model", "a", "--provider-id", "usual"}, "hello")
				if r := up.Last(); r.Header["Authorization"] != nil || strings.Contains(fmt.Sprint(r.Header, r.URL), "OLD") {
					t.Errorf("an upstream with no key got %s %v", r.URL, r.Header)
				}
			})
		})
	}
}

func TestLaunchReviewsOnOurModel(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		up, u := listingUpstream(t), newLaunchUser(t, o.Program)
		far := startServer(t, "--upstream", up.URL, "--store", "memory", "--api-key", "sk-team")
		writeFile(t, filepath.Join(u.work, ".git", "HEAD"), "ref: refs/heads/main\n") // Codex reviews only in a repository.
		u.env = append(u.env, "STATEFULD_SERVER_KEY= sk-team\n")
		_, log, status := u.run("--server", far.URL+"/v1/", "--", "review", "look")
		if model := up.Last().Body.Get("model").Str(); model != "a" || status != 0 {
			t.Errorf("the review asked %q, and ended with %d: %s", model, status, log)
		}
	})
}

// The user's cleanup fails the test if the usual provider is called.
func TestLaunchIsNotLedAwayByAThreadOrAProject(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		up, u := listingUpstream(t), newLaunchUser(t, o.Program)
		flags := []string{"--upstream", up.URL, "--model", "a"}
		log := u.mustExec(append(flags, "--provider-id", "usual"), "first")
		thread := matches(log, `session id: (\S+)`)
		if len(thread) != 1 {
			t.Fatal(log)
		}
		writeFile(t, filepath.Join(u.work, ".codex", "config.toml"), fmt.Sprintf("model_provider = 'usual'\nmodel_providers.statefuld.base_url = %q\n", u.usualURL))
		out, log, _ := u.run(append(flags, "--", "exec", "--skip-git-repo-check", "resume", thread[0], "second")...)
		if out != "fine" && !strings.Contains(log, "Cannot change this thread's model provider") {
			t.Errorf("want the thread to come to us, or Codex to refuse: %s", log)
		}
		u.mustExec(flags, "third")
	})
}

// fakeCodex writes a script that stands for Codex. It does not give its prompt, as a newer Codex might not.
// In body, $profile is the path of the run's profile.
func fakeCodex(t *testing.T, body string) string {
	path := writeFile(t, filepath.Join(t.TempDir(), "codex"), `#!/bin/sh
[ "$1" = --profile ] || exit 2
profile=$CODEX_HOME/$2.config.toml
shift 2
`+body)
	testkit.Must(t, os.Chmod(path, 0o700)) //nolint:gosec // It is a program.
	return path
}

func TestLaunchRunsAnUnknownCodexWithItsArgumentsAndStatus(t *testing.T) {
	u := newLaunchUser(t, fakeCodex(t, `printf '[%s]' "$@"; grep -c model_catalog_json "$profile"; exit 7`))
	out, log, status := u.run("--upstream", "demo", "--", "future", "a, b", "", "--help", "--", "-p", "x")
	if out != "[future][a, b][][--help][--][-p][x]0" || status != 7 {
		t.Errorf("%q, with status %d", out, status)
	}
	if !strings.Contains(log, "without a catalog") || strings.Count(log, "\n") != 2 || !strings.Contains(log, "codex.log") {
		t.Errorf("want one warning, the log's path, and no log on the terminal: %s", log)
	}
	if log := readDoc(t, filepath.Join(u.home, "statefuld", "codex.log")); !strings.Contains(log, "serving Codex") {
		t.Errorf("the log file has %q", log)
	}
}

func TestLaunchKeepsTheChoiceOfModel(t *testing.T) {
	u := newLaunchUser(t, fakeCodex(t, `grep -E '^model(_reasoning_effort)? =' "$profile" | tr -d "\n'"
[ -z "$1" ] && exit
{ echo "model = '$1'"; echo "model_reasoning_effort = 'high'"; grep -vE '^model(_reasoning_effort)? =' "$profile"; } > "$CODEX_HOME/new"
mv "$CODEX_HOME/new" "$profile"`))
	upstream := fmt.Sprintf("[[upstream]]\nname = 'u'\nurl = '%s'\n", listingUpstream(t).URL)
	const a, b = "[[model]]\nname = 'a'\nupstream = 'u'\naliases = ['other']\n", "[[model]]\nname = 'b'\nupstream = 'u'\n"
	both, onlyA := writeFile(t, filepath.Join(u.home, "both.toml"), upstream+a+b), writeFile(t, filepath.Join(u.home, "a.toml"), upstream+a)
	for _, step := range []struct {
		want string
		args []string
	}{
		{"model = a", []string{"--config", both, "--", "b"}},
		{"model = bmodel_reasoning_effort = high", []string{"--config", both}},
		{"model = other", []string{"--config", both, "--model", "other"}},
		{"model = a", []string{"--config", onlyA}},
		{"model = a", []string{"--config", both, "--", "-p", "mine"}},
		{"model = bmodel_reasoning_effort = high", []string{"--config", both}},
	} {
		if out, log, _ := u.run(step.args...); out != step.want {
			t.Fatalf("%q: %q, want %q; %s", step.args, out, step.want, log)
		}
	}
}

func TestLaunchServesOnlyItsOwnKey(t *testing.T) {
	server := httptest.NewServer(onlyWithKey("right", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header["Authorization"] == nil {
			fmt.Fprint(w, "no key")
		}
	})))
	defer server.Close()
	for key, want := range map[string]string{"right": "no key", "wrong": otherKeyRefusal, "": otherKeyRefusal} {
		if got := testkit.NewClient(t, server.URL, key).Do(http.MethodGet, "/v1/models", "").Body; string(got) != want {
			t.Errorf("the key %q got %s", key, got)
		}
	}
}

func TestLaunchFailsInOneLineBeforeCodexStarts(t *testing.T) {
	t.Parallel()
	u := newLaunchUser(t, fakeCodex(t, "echo started"))
	u.env = append(u.env, "STATEFULD_SERVER_KEY=sk-wrong")
	nobody, listing := "http://"+testkit.FreeAddr(t), listingUpstream(t).URL
	locked := startServer(t, "--upstream", "demo", "--store", "memory", "--api-key", "sk-right").URL
	config := func(url, more string) string {
		return writeFile(t, filepath.Join(t.TempDir(), "c.toml"), fmt.Sprintf("[[upstream]]\nname = 'u'\nurl = '%s'\n%s\n[[model]]\nname = 'm'\nupstream = 'u'\n", url, more))
	}
	for want, args := range map[string][]string{
		"cannot find Codex":                       {"--upstream", "demo", "--codex", filepath.Join(u.home, "none")},
		"give --upstream URL or --config FILE":    {},
		"cannot reach the server":                 {"--server", nobody},
		"cannot reach the upstream http":          {"--upstream", nobody, "--model", "m"},
		"cannot reach the upstream u":             {"--config", config(nobody, "")},
		"refused the key; check STATEFULD_SERVER": {"--server", locked},
		"check STATEFULD_UPSTREAM_KEY":            {"--upstream", locked, "--model", "m"},
		"check its key_env":                       {"--config", config(locked, "")},
		"no client's key":                         {"--config", config(listing, "pass_client_key = true")},
		`"x"; the models are m`:                   {"--config", config(listing, ""), "--model", "x"},
		"has a, b":                                {"--upstream", listing},
		"--server must be":                        {"--server", ""},
		"cannot be combined with --server":        {"--server", locked, "--upstream", "demo"},
		"--print-config needs --server":           {"--print-config"},
		"built into Codex":                        {"--provider-id", "openai"},
		"--provider-id must be":                   {"--provider-id", "a.b"},
		"cannot pass --oss":                       {"--upstream", "demo", "--", "--oss"},
	} {
		out, log, status := u.run(args...)
		if out != "" || status != 1 || !strings.Contains(log, want) || strings.Count(log, "\n") != 1 || strings.Contains(log, "sk-") {
			t.Errorf("%q: want one line with %q, got status %d and %q %q", args, want, status, out, log)
		}
	}
}

func TestLaunchPassesAStrictCheckOfItsSettings(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		newLaunchUser(t, o.Program).mustExec([]string{"--upstream", listingUpstream(t).URL, "--model", "a"}, "--strict-config", "hello")
	})
}
