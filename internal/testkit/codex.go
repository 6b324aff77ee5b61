package testkit

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// EachCodex runs a test with each supported version of Codex, which must be on
// the PATH as codex-VERSION.
func EachCodex(t *testing.T, test func(t *testing.T, o CodexOptions)) {
	for _, version := range []string{"0.144.4", "0.177.3"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, CodexOptions{
				Version: version, Program: Program(t, "codex-"+version), Dir: t.TempDir(),
				Model: "deepseek-v4-flash", Provider: "under_test", Sockets: true,
			})
		})
	}
}

// CodexOptions say how to run Codex.
type CodexOptions struct {
	Version, Program string
	Dir              string // its working folder
	Model, Provider  string
	Sockets          bool
	Config           string // further tables
	Instructions     string // in place of its own long prompt, if not empty
}

// QuietCodex has the top-level settings that turn off Codex's updates, analytics and
// plugins. It has no sandbox, because its only commands are the tests' own.
const QuietCodex = `check_for_update_on_startup = false
approval_policy = "never"
sandbox_mode = "danger-full-access"
analytics.enabled = false
feedback.enabled = false
otel = { exporter = "none", metrics_exporter = "none" }
features = { plugins = false, remote_plugin = false, apps = false, shell_snapshot = false }
`

const quietConfig = `model = %q
model_provider = "under_test"
` + QuietCodex + `
[model_providers.under_test]
name = %q
base_url = %q
env_key = "PROVIDER_API_KEY"
wire_api = "responses"
supports_websockets = %v
%s`

// Codex is a real "codex app-server" with one thread.
type Codex struct {
	Home string
	Stop func() // may be called more than once

	t        *testing.T
	stdin    io.Writer
	messages chan rawjson.Value
	thread   rawjson.Value
}

// Start runs Codex, with a new home, against a base URL.
func (o CodexOptions) Start(t *testing.T, baseURL string) *Codex {
	t.Helper()
	c := &Codex{Home: filepath.Join(o.Dir, "home"), t: t, messages: make(chan rawjson.Value, 1<<14)}
	Must(t, os.RemoveAll(c.Home))
	Must(t, os.Mkdir(c.Home, 0o700))
	Must(t, os.WriteFile(filepath.Join(c.Home, "config.toml"), fmt.Appendf(nil, quietConfig, o.Model, o.Provider, baseURL, o.Sockets, o.Config), 0o600))
	stderr, err := os.Create(filepath.Join(c.Home, "stderr"))
	Must(t, err)
	defer stderr.Close()

	cmd := exec.CommandContext(context.Background(), o.Program, "app-server")
	cmd.Dir, cmd.Stderr = o.Dir, stderr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.Home, "CODEX_HOME=" + c.Home, "SHELL=/bin/bash", "RUST_LOG=error", "PROVIDER_API_KEY=sk-codex"}
	c.stdin, err = cmd.StdinPipe()
	Must(t, err)
	stdout, err := cmd.StdoutPipe()
	Must(t, err)
	kill := inOwnGroup(cmd)
	Must(t, cmd.Start())
	go c.read(stdout)
	c.Stop = sync.OnceFunc(func() {
		kill()
		for range c.messages { // until read has ended
			continue
		}
		_ = cmd.Wait() // it was killed
	})
	t.Cleanup(c.Stop)

	c.call("initialize", `{"clientInfo":{"name":"statefuld_test","version":"0"}}`)
	fmt.Fprintln(c.stdin, `{"method":"initialized"}`)
	start := rawjson.Object{rawjson.Text("cwd", o.Dir)}
	if o.Instructions != "" {
		start = append(start, rawjson.Text("baseInstructions", o.Instructions))
	}
	c.thread = c.call("thread/start", string(start.Raw())).Get("thread", "id")
	return c
}

func (c *Codex) read(stdout io.Reader) {
	defer close(c.messages)
	lines := bufio.NewScanner(stdout)
	for lines.Buffer(nil, 64<<20); lines.Scan(); {
		c.messages <- slices.Clone(lines.Bytes())
	}
}

func (c *Codex) next() rawjson.Value {
	c.t.Helper()
	select {
	case message, open := <-c.messages:
		if open {
			return message
		}
	case <-time.After(2 * Patience):
	}
	c.t.Fatalf("Codex has ended or hangs: %s", c.Stderr())
	return nil
}

func (c *Codex) call(method, params string) rawjson.Value {
	c.t.Helper()
	fmt.Fprintf(c.stdin, `{"id":%q,"method":%[1]q,"params":%s}`+"\n", method, params)
	for {
		if message := c.next(); message.Get("id").Str() == method {
			return message.Get("result")
		}
	}
}

// Stderr returns what Codex has logged.
func (c *Codex) Stderr() string {
	log, err := os.ReadFile(filepath.Join(c.Home, "stderr"))
	Must(c.t, err)
	return string(log)
}

// Answer is a turn as a front end that reads only deltas sees it.
type Answer struct {
	Text, Reasoning string
	Tokens          int           // of the thread so far
	Limit           rawjson.Value // the budget that its /status would show, if it was told of one
	Turn            rawjson.Value // Codex's own account of it
}

// Say runs a user's turn to its end.
func (c *Codex) Say(text string) Answer {
	c.t.Helper()
	return c.run("turn/start", fmt.Sprintf(`,"input":[{"type":"text","text":%s}]`, rawjson.Quote(text)))
}

// Compact compacts the thread.
func (c *Codex) Compact() Answer {
	c.t.Helper()
	return c.run("thread/compact/start", "")
}

func (c *Codex) run(method, params string) (a Answer) {
	c.t.Helper()
	fmt.Fprintf(c.stdin, `{"id":0,"method":%q,"params":{"threadId":%s%s}}`+"\n", method, c.thread, params)
	for a.Turn == nil {
		message := c.next()
		p := message.Get("params")
		if limit := p.Get("rateLimits", "primary"); !limit.Null() {
			a.Limit = limit
		}
		if p.Get("threadId").Str() != c.thread.Str() { // a sub-agent's
			continue
		}
		switch message.Get("method").Str() {
		case "item/agentMessage/delta":
			a.Text += p.Get("delta").Str()
		case "item/reasoning/textDelta", "item/reasoning/summaryTextDelta":
			a.Reasoning += p.Get("delta").Str()
		case "thread/tokenUsage/updated":
			a.Tokens = p.Get("tokenUsage", "total", "totalTokens").Count()
		case "turn/completed":
			a.Turn = p.Get("turn")
		}
	}
	return a
}
