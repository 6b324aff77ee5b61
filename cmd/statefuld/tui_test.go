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

// ask submits a prompt, and waits for the notification with which Codex ends the turn.
func (term *terminal) ask(prompt, answer string) {
	term.t.Helper()
	term.enter(prompt)
	term.await("\x1b]9;" + answer)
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

func TestCodexOnATerminal(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	testkit.Must(t, err)
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		up, usual, home, temp := testkit.NewUpstream(t), testkit.NewUpstream(t), t.TempDir(), t.TempDir()
		up.Always(testkit.Say("FINE"))
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// Codex 0.177's TUI calls GitHub at each start, even with the quiet config. The proxy keeps that on this machine.
			if r.RequestURI != "raw.githubusercontent.com:443" {
				t.Errorf("the user's proxy got %s %s", r.Method, r.RequestURI)
			}
			w.WriteHeader(http.StatusForbidden)
		}))
		t.Cleanup(proxy.Close)
		models := writeFile(t, filepath.Join(t.TempDir(), "models.toml"), fmt.Sprintf(twoModels, up.URL))
		config := fmt.Sprintf(usualCodexConfig, usual.URL, o.Dir)
		configPath := writeFile(t, filepath.Join(home, ".codex", "config.toml"), config)
		start := func() *terminal {
			cmd := exec.CommandContext(t.Context(), self, "codex", "--codex", o.Program, "--config", models)
			cmd.Dir = o.Dir
			cmd.Env = []string{
				roleVariable + "=statefuld", "PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + temp,
				"TERM=xterm-256color", "SHELL=/bin/bash", "HTTP_PROXY=" + proxy.URL, "HTTPS_PROXY=" + proxy.URL,
			}
			return startTerminal(t, cmd)
		}
		wantChoice := func() {
			t.Helper()
			body := up.Last().Body
			if model, effort := body.Get("model").Str(), body.Get("reasoning", "effort").Str(); model != "OKAPI/2" || effort != "medium" {
				t.Errorf("the upstream was asked for %q with the effort %q", model, effort)
			}
		}

		term := start()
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
		term.ask("first", "FINE")
		wantChoice()
		if shown := term.shown(); strings.Contains(shown, "level=") {
			t.Errorf("statefuld logged over the screen: %s", shown)
		}
		term.quit()

		term = start()
		term.await("OKAPI", "ZEBRA")
		term.ask("second", "FINE")
		wantChoice()
		term.quit()

		if now := readDoc(t, configPath); now != config || usual.Last().N > 0 {
			t.Errorf("the usual provider got %d calls, and config.toml is\n%s", usual.Last().N, now)
		}
		for _, pattern := range []string{filepath.Join(temp, "statefuld*"), filepath.Join(home, ".codex", "*statefuld*")} {
			if left, _ := filepath.Glob(pattern); len(left) > 0 {
				t.Errorf("left behind: %q", left)
			}
		}
	})
}
