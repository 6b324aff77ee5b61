package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/demo"
	"github.com/statefuld/statefuld/internal/rawjson"
)

const (
	captureTimeout  = time.Minute // It takes under a second on an idle machine.
	exitGrace       = 2 * time.Second
	maxRequestBytes = 8 << 20
	captureKeyEnv   = "STATEFULD_CAPTURE_KEY"
)

// captureConfig names a model that no Codex knows, so that Codex falls back to its
// model-neutral prompt. It also turns off all by which Codex would leave this machine.
const captureConfig = `model = "statefuld-unknown-model"
model_provider = "capture"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel = { exporter = "none", metrics_exporter = "none" }
features = { plugins = false, remote_plugin = false, apps = false, shell_snapshot = false }

[model_providers.capture]
name = "capture"
base_url = %q
env_key = %q
request_max_retries = 0
stream_max_retries = 0
`

// Prompt returns the prompt that this Codex gives to a model that it does not know.
//
// No command of Codex prints that prompt. So Prompt runs one turn, in a home of
// its own, against a listener on loopback that reads the request and refuses it.
func Prompt(ctx context.Context, codexPath string) (string, error) {
	prompt, err := capture(ctx, codexPath)
	if err != nil {
		return "", fmt.Errorf("cannot take Codex's prompt from %s: %w", codexPath, err)
	}
	return prompt, nil
}

func capture(ctx context.Context, codexPath string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, captureTimeout, fmt.Errorf("it sent no request within %v", captureTimeout))
	defer cancel()

	prompts := make(chan string, 1)
	listener, err := demo.Serve(refuser(prompts))
	if err != nil {
		return "", err
	}
	defer listener.Close()

	home, err := os.MkdirTemp("", "statefuld-prompt-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(home)

	// The turn is refused, so Codex fails even when all goes well.
	failure := runTurn(ctx, codexPath, home, listener.URL)
	select {
	case prompt := <-prompts:
		return prompt, nil
	default:
		return "", failure
	}
}

// refuser refuses every request, and passes on the first prompt that it sees.
func refuser(prompts chan<- string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(io.LimitReader(r.Body, maxRequestBytes)) // A body that was cut is not JSON, and has no prompt.
		if prompt := promptOf(body); prompt != "" {
			select {
			case prompts <- prompt:
			default:
			}
		}
		http.Error(w, "statefuld only wanted the prompt", http.StatusBadRequest)
	}
}

// promptOf finds the prompt in a request. Codex 0.144 sends it as instructions,
// and 0.177 as the first developer message.
func promptOf(body []byte) string {
	if !rawjson.Valid(body) {
		return ""
	}
	request := rawjson.Value(body)
	if instructions := request.Get("instructions").Str(); instructions != "" {
		return instructions
	}
	for item := range request.Get("input").Elements() {
		if role := item.Get("role").Str(); role != "developer" && role != "system" {
			continue
		}
		// Further parts would be what Codex adds to every prompt, such as permissions.
		content := item.Get("content")
		if text := content.First().Get("text").Or(content).Str(); text != "" {
			return text
		}
	}
	return ""
}

// runTurn runs Codex to its end, and returns what to tell the user if no prompt came of it.
func runTurn(ctx context.Context, codexPath, home, listenerURL string) error {
	config := fmt.Appendf(nil, captureConfig, listenerURL+"/v1", captureKeyEnv)
	if err := os.WriteFile(filepath.Join(home, "config.toml"), config, 0o600); err != nil {
		return err
	}
	var stderr lastWords
	// Codex works in its home, away from any project's settings. The program still
	// starts in the user's folder, by which a version manager chooses the Codex to run.
	cmd := briefCommand(ctx, codexPath, "exec", "--skip-git-repo-check", "--cd", home, "hello")
	cmd.Env, cmd.Stderr = captureEnv(home, listenerURL), &stderr
	err := cmd.Run()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil:
		return errors.New("it ended without sending one")
	case stderr.String() == "":
		return err
	}
	return fmt.Errorf("%w: %s", err, &stderr)
}

// briefCommand returns a command that runs Codex only until ctx ends.
func briefCommand(ctx context.Context, codexPath string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, codexPath, args...)
	// npm's codex is a script that passes an interrupt on to the real one. Killing it would leave that running.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = exitGrace
	return cmd
}

// captureEnv returns the user's environment, which a version manager's shim needs,
// without the variables that would lead Codex to the user's own data or proxy.
// The listener is the proxy instead, so that even a Codex that ignores
// captureConfig's switches is refused on this machine.
func captureEnv(home, listenerURL string) []string {
	var env []string
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		if !strings.HasPrefix(name, "CODEX_") && !strings.HasPrefix(name, "OPENAI_") && !strings.HasSuffix(name, "_PROXY") {
			env = append(env, variable)
		}
	}
	return append(env, "CODEX_HOME="+home, captureKeyEnv+"=none",
		"HTTP_PROXY="+listenerURL, "HTTPS_PROXY="+listenerURL, "NO_PROXY=127.0.0.1")
}

// lastWords keeps the end of what a program has printed.
type lastWords struct{ text []byte }

func (l *lastWords) Write(p []byte) (int, error) {
	const keep = 300
	l.text = append(l.text, p...)
	l.text = l.text[max(0, len(l.text)-keep):]
	return len(p), nil
}

// String returns the words on one line.
func (l *lastWords) String() string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(string(l.text), "")), " ")
}
