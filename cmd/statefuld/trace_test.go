package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

// wantTrace checks what is printed of a turn, and returns it. Every secret in these tests has the word HIDDEN.
func wantTrace(t *testing.T, dir, which string, words ...string) string {
	t.Helper()
	out, _, err := command(t, "trace", "--trace", dir, "--full", which)
	testkit.Must(t, err)
	for _, word := range words {
		if !strings.Contains(out, word) {
			t.Errorf("%q is not in:\n%s", word, out)
		}
	}
	if strings.Contains(out, "HIDDEN") {
		t.Errorf("a secret is in:\n%s", out)
	}
	return out
}

func (s *server) stopGently() {
	s.Signal(syscall.SIGTERM)
	s.Wait()
}

func TestTraceHasEveryCallAndNoSecret(t *testing.T) {
	const secrets = "sk-HIDDEN-provider HIDDEN-header HIDDEN-query HIDDEN-client" //nolint:gosec // They are made up.
	for _, api := range []string{"responses", "chat", "messages"} {
		t.Run(api, func(t *testing.T) {
			up, dir := testkit.NewUpstream(t), t.TempDir()
			up.ThenOnPost(testkit.Refuse(503, "down for "+secrets))
			writeFile(t, filepath.Join(dir, "key"), "sk-HIDDEN-provider")
			config := writeFile(t, filepath.Join(dir, "config.toml"), defaultUpstream(up.URL+"?key=HIDDEN-query", fmt.Sprintf(`api = %q
key_file = 'key'
headers = { X-Api-Token = 'HIDDEN-header' }
[[model]]
name = 'm'
upstream = 'a'
fallback = ['second']
[[model]]
name = 'second'
upstream = 'a'
price = { input = 1000000, output = 1000000 }`, api)))
			s := startServer(t, "--config", config, "--api-key", "HIDDEN-client", "--trace", dir)
			id := s.client("HIDDEN-client").Must(`"instructions":"be brief","input":%q`, "QUESTION "+secrets).ID()
			s.stopGently()
			out := wantTrace(t, dir, id, "completed after", "Call 1: m at a", "503", "down for [redacted]", "Call 2: second at a, as a fallback",
				"200, first byte after", "QUESTION", "be brief", "The answer of call 2", "11 in", "Cost        18", "The raw reply to call 2")
			if strings.Contains(out, id[7:39]) || strings.Contains(out, "unpriced") {
				t.Error("it has a whole id, or no price")
			}
		})
	}
}

func TestTraceOverALink(t *testing.T) {
	up, nearDir, farDir := testkit.NewUpstream(t), t.TempDir(), t.TempDir()
	far := startServer(t, "--upstream", up.URL, "--api-key", "HIDDEN-link", "--trace", farDir)
	near := startServer(t, "--upstream", far.URL, "--upstream-api", "websocket", "--upstream-key", "HIDDEN-link", "--trace", nearDir)
	c := near.client("HIDDEN-client")
	first := c.Must(`"input":"EARLIER"`).ID()
	up.Always(testkit.Refuse(400, "not today"))
	c.Ask(`"previous_response_id":%q,"input":"LATER HIDDEN-link"`, first)
	c.Close()
	near.stopGently()
	far.stopGently()
	wantTrace(t, nearDir, first, "over a link", "the link sent", "response.completed", "unpriced for")
	for _, dir := range []string{nearDir, farDir} {
		out := wantTrace(t, dir, "last", "Cause", "not today", "400", "EARLIER", "LATER")
		if strings.Contains(out, first[7:39]) {
			t.Error("it has a whole id")
		}
	}
}

func TestTraceNeedsAFolder(t *testing.T) {
	t.Setenv("STATEFULD_TRACE", "")
	if _, _, err := command(t, "trace"); err == nil || !strings.Contains(err.Error(), "STATEFULD_TRACE") {
		t.Errorf("with no folder: %v", err)
	}
	t.Setenv("STATEFULD_TRACE", writeFile(t, filepath.Join(t.TempDir(), "file"), ""))
	if _, _, err := command(t, "serve", "--upstream", "demo", "--store", "memory"); err == nil || !strings.HasPrefix(err.Error(), "--trace: ") {
		t.Errorf("with a file: %v", err)
	}
}

func TestTraceOfASummaryWithNoCounts(t *testing.T) {
	up, dir := testkit.NewUpstream(t), t.TempDir()
	up.ThenOnPost(testkit.Stream(testkit.Chunk(`{"content":"THE SUMMARY"}`), `{"choices":[{"delta":{},"finish_reason":"stop"}]}`, "[DONE]"))
	s := startServer(t, "--upstream", up.URL, "--upstream-api", "chat", "--trace", dir)
	s.client("HIDDEN-client").Do("POST", "/responses/compact", `{"model":"m","input":"EARLIER"}`)
	s.stopGently()
	wantTrace(t, dir, "last", "for a summary", "EARLIER", "THE SUMMARY", "(estimated")
}

func TestTraceOfACodexRunIsWholeAtItsExit(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		up, u, dir := listingUpstream(t), newLaunchUser(t, o.Program), t.TempDir()
		u.mustExec([]string{"--upstream", up.URL, "--model", "a", "--upstream-key", "sk-HIDDEN", "--trace", dir}, "QUESTION sk-HIDDEN")
		wantTrace(t, dir, "last", "completed after", "QUESTION [redacted]", "exec_command", "The raw reply")
	})
}
