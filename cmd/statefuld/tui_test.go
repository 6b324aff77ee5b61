//go:build unix

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/statefuld/statefuld/internal/testkit"
)

// A terminal is a pseudo-terminal with a program in its foreground.
type terminal struct {
	t     *testing.T
	cmd   *exec.Cmd
	pty   *os.File
	ended chan struct{} // closed when the program has exited

	mu     sync.Mutex
	output []byte // since the last key
}

// controlSequence matches what moves the cursor or sets a style.
var controlSequence = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]`)

// terminalAnswers are the questions that Codex asks a terminal, and their answers.
var terminalAnswers = map[string]string{"\x1b[6n": "\x1b[1;1R", "\x1b[c": "\x1b[?62c"}

func startTerminal(t *testing.T, cmd *exec.Cmd) *terminal {
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
	testkit.Must(t, err)
	term := &terminal{t: t, cmd: cmd, pty: file, ended: make(chan struct{})}
	var running sync.WaitGroup
	running.Go(term.read)
	running.Go(func() {
		_ = cmd.Wait() // ProcessState has the result
		close(term.ended)
	})
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // they may have ended
		file.Close()
		running.Wait()
	})
	return term
}

func (term *terminal) read() {
	piece := make([]byte, 64<<10)
	for {
		n, err := term.pty.Read(piece)
		if err != nil {
			return
		}
		term.mu.Lock()
		term.output = append(term.output, piece[:n]...)
		term.mu.Unlock()
		for question, answer := range terminalAnswers {
			_, _ = term.pty.WriteString(strings.Repeat(answer, bytes.Count(piece[:n], []byte(question)))) // the program may have ended
		}
	}
}

// shown returns what the program has written since the last key, without its layout.
func (term *terminal) shown() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return strings.Join(strings.Fields(controlSequence.ReplaceAllString(string(term.output), " ")), " ")
}

// await waits until one of some words is shown, and returns it. Codex redraws only
// the cells that change, so a word must differ in each letter from the text that it covers.
// That is why the names of our models are in capitals.
func (term *terminal) await(words ...string) string {
	term.t.Helper()
	for deadline := time.Now().Add(2 * testkit.Patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		shown := term.shown()
		for _, word := range words {
			if strings.Contains(shown, word) {
				return word
			}
		}
	}
	term.t.Fatalf("the terminal never showed %q, but: %s", words, term.shown())
	return ""
}

func (term *terminal) press(keys string) {
	term.t.Helper()
	term.mu.Lock()
	term.output = nil
	term.mu.Unlock()
	_, err := term.pty.WriteString(keys)
	testkit.Must(term.t, err)
}

// enter submits a line. It is sent as a paste, because Codex takes an Enter that
// follows fast typing for part of the text.
func (term *terminal) enter(line string) {
	term.t.Helper()
	term.press("\x1b[200~" + line + "\x1b[201~\r")
}

// ask submits a prompt, and waits for the notification with which Codex ends a turn that answers FINE.
func (term *terminal) ask(prompt string) {
	term.t.Helper()
	term.enter(prompt)
	term.await("\x1b]9;FINE")
}

// quit presses Ctrl-C, and wants the program and all its children to end well.
func (term *terminal) quit() {
	term.t.Helper()
	term.press("\x03")
	select {
	case <-term.ended:
	case <-time.After(2 * testkit.Patience):
		term.t.Fatalf("Ctrl-C did not end it: %s", term.shown())
	}
	if !term.cmd.ProcessState.Success() {
		term.t.Errorf("it ended with %v: %s", term.cmd.ProcessState, term.shown())
	}
	testkit.Eventually(term.t, "its children have ended", func() bool { return syscall.Kill(-term.cmd.Process.Pid, 0) != nil })
}

// usualCodexConfig is the config of a user who has another provider.
const usualCodexConfig = `model = "gpt-5.5"
model_provider = "usual"
openai_base_url = %[1]q
` + testkit.QuietCodex + `
[model_providers.usual]
name = "usual"
base_url = %[1]q

[projects.%[2]q]
trust_level = "trusted"

[tui]
notification_method = "osc9"
notification_condition = "always"
`

// A terminalUser runs statefuld codex on a terminal, with a usual provider and a proxy on this machine.
type terminalUser struct {
	up, usual                      *testkit.Upstream
	home, temp, config, configPath string
	start                          func(flags ...string) *terminal
}

func newTerminalUser(t *testing.T, o testkit.CodexOptions) *terminalUser {
	self, err := os.Executable()
	testkit.Must(t, err)
	u := &terminalUser{up: testkit.NewUpstream(t), usual: testkit.NewUpstream(t), home: t.TempDir(), temp: t.TempDir()}
	u.up.Always(testkit.Say("FINE"))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Codex 0.177's TUI calls GitHub at each start, even with the quiet config. The proxy keeps that on this machine.
		if r.RequestURI != "raw.githubusercontent.com:443" {
			t.Errorf("the user's proxy got %s %s", r.Method, r.RequestURI)
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	models := writeFile(t, filepath.Join(t.TempDir(), "models.toml"), fmt.Sprintf(twoModels, u.up.URL))
	u.config = fmt.Sprintf(usualCodexConfig, u.usual.URL, o.Dir)
	u.configPath = writeFile(t, filepath.Join(u.home, ".codex", "config.toml"), u.config)
	u.start = func(flags ...string) *terminal {
		cmd := exec.CommandContext(t.Context(), self, append([]string{"codex", "--codex", o.Program, "--config", models}, flags...)...)
		cmd.Dir = o.Dir
		cmd.Env = []string{
			roleVariable + "=statefuld", "PATH=" + os.Getenv("PATH"), "HOME=" + u.home, "TMPDIR=" + u.temp,
			"TERM=xterm-256color", "SHELL=/bin/bash", "HTTP_PROXY=" + proxy.URL, "HTTPS_PROXY=" + proxy.URL,
		}
		return startTerminal(t, cmd)
	}
	return u
}

func TestCodexSearchesOnATerminal(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		u, seen := newTerminalUser(t, o), make(chan struct{})
		// The model holds its answer back until the search is on the screen.
		u.up.Always(func(w http.ResponseWriter, r testkit.Request) {
			switch {
			case bytes.Contains(r.Body, []byte("SNIPPET")):
				select {
				case <-seen:
				case <-r.Context().Done():
				}
				testkit.Say("FINE, says [the guide](https://docs.test/guide).")(w, r)
			case bytes.Contains(r.Body, []byte(`"name":"web_search"`)):
				testkit.Stream(testkit.Events(testkit.Call("call_1", "web_search", `{"query":"QUOKKA"}`))...)(w, r)
			default:
				testkit.Say("No search was offered.")(w, r)
			}
		})
		term := u.start("--search", "searxng", "--search-url", searchService(t))
		term.await("ZEBRA")
		term.enter("look it up")
		term.await("QUOKKA")
		close(seen)
		term.await("\x1b]9;FINE")
		term.await(" FINE,") // Other cells may be drawn between its words.
		shown := term.shown()
		if !strings.Contains(shown, "Searched") || strings.Contains(shown, "SNIPPET") {
			t.Errorf("want the search, and not its raw results: %s", shown)
		}
		term.quit()
	})
}

func TestCodexStartsWithoutAWarning(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		term := newTerminalUser(t, o).start("--", "hello") // No key is pressed, so all that Codex draws is kept.
		term.await("\x1b]9;FINE")
		if shown := term.shown(); strings.Contains(shown, "⚠") || strings.Contains(shown, "background server") {
			t.Errorf("Codex warns: %s", shown)
		}
		term.quit()
	})
}

func TestCodexOnATerminal(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		u := newTerminalUser(t, o)
		wantChoice := func() {
			t.Helper()
			body := u.up.Last().Body
			if model, effort := body.Get("model").Str(), body.Get("reasoning", "effort").Str(); model != "OKAPI/2" || effort != "medium" {
				t.Errorf("the upstream was asked for %q with the effort %q", model, effort)
			}
		}

		term := u.start()
		term.await("ZEBRA")
		// Codex shows its first screen before it is ready, and until then says that /model is disabled.
		term.enter("/model")
		for term.await("OKAPI", "disabled") == "disabled" {
			term.enter("/model")
		}
		if picker := term.shown(); strings.Contains(picker, "gpt-") {
			t.Errorf("/model has others than ours: %s", picker)
		}
		term.press("2")
		term.await("Medium")
		term.press("2")
		if term.await("changed to OKAPI/2 medium", "Failed") == "Failed" {
			t.Fatalf("Codex did not save the choice: %s", term.shown())
		}
		term.ask("first")
		wantChoice()
		if shown := term.shown(); strings.Contains(shown, "level=") {
			t.Errorf("statefuld logged over the screen: %s", shown)
		}
		term.quit()

		term = u.start()
		term.await("OKAPI", "ZEBRA")
		term.ask("second")
		wantChoice()
		term.quit()

		if now := readDoc(t, u.configPath); now != u.config || u.usual.Last().N > 0 {
			t.Errorf("the usual provider got %d calls, and config.toml is\n%s", u.usual.Last().N, now)
		}
		for _, pattern := range []string{filepath.Join(u.temp, "statefuld*"), filepath.Join(u.home, ".codex", "*statefuld*")} {
			if left, _ := filepath.Glob(pattern); len(left) > 0 {
				t.Errorf("left behind: %q", left)
			}
		}
	})
}
