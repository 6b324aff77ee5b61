//go:build linux

package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/autostart"
	"github.com/statefuld/statefuld/internal/disk"
	"github.com/statefuld/statefuld/internal/testkit"
)

// usualCodex is a config.toml that has most of what the service must displace.
var usualCodex = "\uFEFF" + strings.ReplaceAll(`# mine
model = "gpt-5.5" # the best
model_provider = "statefuld"
review_model = "gpt-5.5"
`+testkit.QuietCodex+`
[model_providers.statefuld]
name = "old"
env_key = "OLD_KEY"`, "\n", "\r\n")

// A serviceUser has statefuld, and all their files, in a folder whose name needs quoting.
// Their systemctl is a script that fails, so no test reaches a real manager.
type serviceUser struct {
	t                          *testing.T
	home, program, codex, addr string
	folder                     autostart.Folder
	env                        []string
}

func newServiceUser(t *testing.T, codex, config string) *serviceUser {
	home := filepath.Join(t.TempDir(), "my 100%h $HOME")
	u := &serviceUser{t: t, home: home, program: filepath.Join(home, "statefuld"), codex: codex, addr: testkit.FreeAddr(t)}
	u.folder = autostart.Folder(filepath.Join(home, ".config", "statefuld", "service"))
	u.env = []string{roleVariable + "=statefuld", "PATH=" + home + ":" + os.Getenv("PATH"), "HOME=" + home, "XDG_STATE_HOME=" + filepath.Join(home, "state"), "SHELL=/bin/bash"}
	for path, text := range map[string]string{
		".config/statefuld/config.toml": config, ".config/statefuld/key": "sk-saved\n", ".codex/config.toml": usualCodex,
		"systemctl": "#!/bin/sh\necho no bus; exit 1\n",
	} {
		testkit.Must(t, disk.Replace(filepath.Join(home, path), []byte(text)))
	}
	self, err := os.Executable()
	testkit.Must(t, err)
	testkit.Must(t, os.Symlink(self, u.program))
	testkit.Must(t, os.Chmod(filepath.Join(home, "systemctl"), 0o700)) //nolint:gosec // It is a program.
	return u
}

func (u *serviceUser) run(args ...string) (string, error) {
	cmd := exec.CommandContext(u.t.Context(), u.program, args...)
	cmd.Dir, cmd.Env = u.home, u.env
	said, err := cmd.CombinedOutput()
	return string(said), err
}

func (u *serviceUser) want(text string, succeeds bool, args ...string) {
	u.t.Helper()
	if said, err := u.run(args...); (err == nil) != succeeds || !strings.Contains(said, text) {
		u.t.Fatalf("%q should say %q, and gave %v: %s", args, text, err, said)
	}
}

func (u *serviceUser) install(more ...string) []string {
	_, port, _ := strings.Cut(u.addr, ":")
	return append([]string{"service", "install", "--codex", u.codex, "--port", port}, more...)
}

func (u *serviceUser) codexConfig() string { return filepath.Join(u.home, ".codex", "config.toml") }

func (u *serviceUser) wantNoTrace() {
	u.t.Helper()
	if now, err := os.ReadFile(u.codexConfig()); string(now) != usualCodex {
		u.t.Errorf("Codex's config is %q, %v", now, err)
	}
	for _, path := range []string{string(u.folder), filepath.Join(u.home, ".config", "systemd", "user", "statefuld.service")} {
		if _, err := os.Stat(path); err == nil {
			u.t.Errorf("%s is left", path)
		}
	}
}

// start runs the service as a manager would, with none of the user's variables.
func (u *serviceUser) start() *testkit.Process {
	p := testkit.NewProcess(u.t, u.addr, u.folder.Command(u.program, "run")...)
	p.Env = []string{roleVariable + "=statefuld"}
	return p.Start()
}

// app starts Codex on the user's own config, as the desktop app does.
func (u *serviceUser) app(o testkit.CodexOptions) *testkit.Codex {
	o.Program = writeFile(u.t, filepath.Join(u.home, "app"), fmt.Sprintf("#!/bin/sh\nCODEX_HOME='%s' %s=statefuld exec '%s' \"$@\"\n", filepath.Dir(u.codexConfig()), roleVariable, u.codex))
	testkit.Must(u.t, os.Chmod(o.Program, 0o700)) //nolint:gosec // It is a program.
	return o.Start(u.t, "")
}

func TestServiceServesCodex(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"direct", "link"} {
		t.Run(way, func(t *testing.T) {
			testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
				up := listingUpstream(t)
				config := strings.Replace(fmt.Sprintf(twoModels, up.URL), "\n\n", "\nkey_file = 'key'\n\n", 1)
				var far *server
				if way == "link" {
					far = startServer(t, "--api-key", "sk-saved", "--config", writeFile(t, filepath.Join(t.TempDir(), "far.toml"), fmt.Sprintf(twoModels, up.URL)))
					config = fmt.Sprintf("[server]\nurl = '%s/v1'\nkey_file = 'key'\n", far.URL)
				}
				serveCodex(t, newServiceUser(t, o.Program, config), o)
				if far != nil && strings.Count(far.Log(), "transport=websocket mode=incremental") < 2 { // The app and statefuld codex each had a turn.
					t.Errorf("the server saw no link:\n%s", far.Log())
				}
				if key := up.Last().Header.Get("Authorization"); far == nil && key != "Bearer sk-saved" {
					t.Errorf("the upstream got the key %q", key)
				}
			})
		})
	}
}

func serveCodex(t *testing.T, u *serviceUser, o testkit.CodexOptions) {
	u.want("with the model ZEBRA", true, u.install("--no-start")...)
	u.want("not running", false, "service", "status")
	u.start()
	u.want("uses it", true, "service", "status")
	for _, key := range []string{"", "sk-saved"} {
		if reply := testkit.NewClient(t, "http://"+u.addr, key).Do(http.MethodGet, "/v1/models", ""); reply.Status != http.StatusUnauthorized {
			t.Errorf("the key %q got %d", key, reply.Status)
		}
	}
	app := u.app(o)
	if got := app.Models(); !slices.Equal(got, []string{"ZEBRA", "OKAPI/2"}) {
		t.Errorf("Codex offers %q", got)
	}
	if answer := app.Say("hello"); answer.Text != "fine" {
		t.Fatalf("the turn gave %s; %s", answer.Turn, app.Stderr())
	}
	testkit.Eventually(t, "a turn on the socket is logged", func() bool {
		return strings.Contains(readDoc(t, filepath.Join(u.home, "state", "statefuld", "service.log")), "transport=websocket mode=incremental")
	})
	testkit.Eventually(t, "the turn is counted while the service runs", func() bool {
		table, _ := u.run("usage", "--local")
		return strings.Contains(table, "ZEBRA")
	})
	u.want("ZEBRA", true, "usage")
	u.want("fine", true, "codex", "--codex", u.codex, "--", "exec", "--skip-git-repo-check", "hello")

	// Codex saves choices in the midst of our settings. An update keeps the model, and an uninstall keeps the rest.
	app.Save("model", `"OKAPI/2"`)
	app.Save("memories.use_memories", "false")
	app.Save("model_providers.other", `{"name":"other"}`)
	app.Stop()
	u.want("with the model OKAPI/2", true, u.install("--no-start")...)
	u.want("still running", true, "service", "uninstall")
	left := readDoc(t, u.codexConfig())
	for text, stays := range map[string]bool{
		`model = "gpt-5.5" # the best`: true, `env_key = "OLD_KEY"`: true, "use_memories": true, "other": true,
		"service": false, "ZEBRA": false, "OKAPI": false,
	} {
		if strings.Contains(left, text) != stays {
			t.Errorf("%q should stay: %v, in\n%s", text, stays, left)
		}
	}
	u.app(o) // It starts a thread only on a config that it accepts.
}

func TestServiceLeavesNoTrace(t *testing.T) {
	t.Parallel()
	u := newServiceUser(t, testkit.Program(t, "codex-0.177.3"), fmt.Sprintf(twoModels, listingUpstream(t).URL))
	u.want("add --no-start", false, u.install()...)
	u.wantNoTrace()
	u.want("installed", true, u.install("--no-start")...)
	u.want("the service is not running", false, "service", "key", string(u.folder))
	u.want("OKAPI/2", true, u.install("--no-start", "--model", "OKAPI/2")...)
	if text := readDoc(t, u.codexConfig()); !strings.Contains(text, "review_model = 'OKAPI/2'") || !strings.Contains(text, "show_raw_agent_reasoning = true") {
		t.Errorf("Codex's config is\n%s", text)
	}
	testkit.Must(t, os.RemoveAll(string(u.folder))) // Without the record, the marks must do.
	u.want("installed", true, u.install("--no-start")...)
	u.want("removed", true, "service", "uninstall")
	u.wantNoTrace()
	u.want("not installed", true, "service", "uninstall")
	u.want("not installed", false, "service", "status")
}

func TestServiceRefusesAKeyThatOnlyTheShellHas(t *testing.T) {
	t.Parallel()
	url := listingUpstream(t).URL
	for _, config := range []string{
		"[[upstream]]\nname = 'a'\nurl = %q\ndefault = true\nkey_env = 'MY_KEY'\n", "[server]\nurl = %q\nkey_env = 'MY_KEY'\n", "[server]\nurl = %q\n",
	} {
		u := newServiceUser(t, "true", fmt.Sprintf(config, url))
		u.env = append(u.env, "MY_KEY=sk-shell", serverKeyVariable+"=sk-shell")
		u.want("without your shell's variables", false, u.install("--no-start")...)
		u.wantNoTrace()
	}
}
