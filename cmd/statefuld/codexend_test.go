//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/launch"
	"github.com/statefuld/statefuld/internal/testkit"
)

const pricedModel = "[[upstream]]\nname = 'u'\nurl = %q\n[[model]]\nname = 'a'\nupstream = 'u'\nprice = { input = 1000000, output = 1000000 }\n"

// goesOn matches a request that has the prompts of two runs.
var goesOn = regexp.MustCompile(`"FIRST".*"SECOND"`)

// shell runs a line as the user would paste it. In it, $0 is statefuld.
func (u *launchUser) shell(line string) string {
	u.t.Helper()
	cmd := exec.CommandContext(u.t.Context(), "sh", "-c", line, u.command().Path)
	cmd.Dir, cmd.Env = u.work, u.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s: %v: %s", line, err, out)
	}
	return string(out)
}

func TestRunEndsWithItsCostAndACommandThatResumes(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		up := listingUpstream(t)
		config := writeFile(t, filepath.Join(t.TempDir(), "it's $mine.toml"), fmt.Sprintf(pricedModel, up.URL))
		server := startServer(t, "--config", config)
		for _, source := range [][]string{{"--config", config}, {"--server", server.URL + "/v1"}} {
			u := newLaunchUser(t, o.Program)
			log := u.mustExec(append(source, "--provider-id=mine", "--log-format", "json"), "-s", "danger-full-access", "-c", "developer_instructions=MINE", "FIRST")
			end := regexp.MustCompile(`this run took 1 turn, .*, cost ([1-9][\d.]+)\n.*add a prompt to:\n  (.*)\n$`).FindStringSubmatch(log)
			if end == nil {
				t.Fatalf("the run ended with: %s", log)
			}
			if table := u.shell(`"$0" usage`); strings.Count(table, end[1]) != 2 {
				t.Errorf("want %s for the model and in all: %s", end[1], table)
			}
			if source[0] == "--server" && !strings.Contains(u.shell(`"$0" usage --server `+server.URL+"/"), end[1]) {
				t.Errorf("the server does not have the cost %s", end[1])
			}
			u.shell(end[2] + " SECOND")
			if !goesOn.Match(up.Last().Body) {
				t.Errorf("%s did not resume the thread", end[2])
			}
			_, log, status := u.run(append(source, "--", "exec", "--no-such-flag")...)
			if status == 0 || strings.Contains(log, "this run took") || !strings.Contains(log, `codex.log, under pid`) {
				t.Errorf("a run that failed with no turn ended with %d: %s", status, log)
			}
		}
	})
}

func TestPrintedCommandResumesOnATerminal(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		u := newTerminalUser(t, o)
		var resumed atomic.Bool // The last request does not tell, since it may be for the thread's title.
		u.up.Always(func(w http.ResponseWriter, r testkit.Request) {
			resumed.CompareAndSwap(false, goesOn.Match(r.Body))
			testkit.Say("FINE")(w, r)
		})
		term := u.start()
		term.await("ZEBRA")
		term.ask("FIRST")
		term.quit()
		term.await("-- resume ")
		_, line, _ := strings.Cut(term.shown(), "to resume this thread, run: ")
		cmd := exec.CommandContext(t.Context(), "sh", "-c", "exec "+line)
		cmd.Dir, cmd.Env = term.cmd.Dir, term.cmd.Env
		term = startTerminal(t, cmd)
		term.await("FINE")
		term.ask("SECOND")
		if !resumed.Load() {
			t.Errorf("%s did not resume the thread", line)
		}
		term.quit()
	})
}

func TestResumeAdviceHoldsNoKey(t *testing.T) {
	var flags cli
	parsed, err := newParser(&flags, console{}).Parse([]string{
		"codex", "--upstream", "http://u:SECRET@127.0.0.1/v1", "--upstream-key=SECRET", "--upstream-header", "X-Own: SECRET", "--no-auto-adapt",
		"--search-url", "http://127.0.0.1/SECRET-IN-PATH", "--set-field", `api_key="SECRET"`, "--set-field", "max_tokens=9", "--model", "old",
		"--profile", "\x1b[2J", "--", "--search",
	})
	testkit.Must(t, err)
	codex := launch.Resumption{Flags: [][]string{{"-c", "mcp_servers.m.env.A=SECRET"}, {"-C", "-my dir"}}, Command: []string{"resume", "ID"}}
	advice := resumeAdvice(flagsAsTyped(parsed, "new"), codex, []string{"SECRET-IN-PATH", "e"})
	const want = " codex --no-auto-adapt --set-field max_tokens=9 --model new -- '-C=-my dir' resume ID"
	if strings.Contains(advice, "SECRET") || !strings.HasSuffix(advice, want) || !strings.Contains(advice, "your --upstream, --upstream-key, ") {
		t.Error(advice)
	}
}
