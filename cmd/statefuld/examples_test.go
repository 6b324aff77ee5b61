package main

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

// codeBlocks returns a page's examples in one language.
func codeBlocks(t *testing.T, page, language string) []string {
	t.Helper()
	return matches(manual(t, page), "(?s)```"+language+"\n(.*?)```")
}

func TestJavaScriptInTheManualRuns(t *testing.T) {
	t.Parallel()
	node, sdks := testkit.NodeSDKs(t)
	const remembered = `you said "My name is Ada."`
	wants := []string{remembered, "scripted demo", "tools.web_search", remembered, remembered}
	programs := codeBlocks(t, "sdk.md", "js")
	programs = append(programs, manual(t, "example/agents.mjs"), manual(t, "example/vercel.mjs"))
	if len(programs) != len(wants) {
		t.Fatalf("sdk.md and its examples have %d programs, and this test knows the output of %d", len(programs), len(wants))
	}
	// The examples of context.md continue the first program's thread.
	programs[0] += strings.Join(codeBlocks(t, "context.md", "js"), "")

	s := startServer(t, "--upstream", "demo", "--profile", "plain")
	for i, program := range programs {
		cmd := exec.CommandContext(t.Context(), node, "--input-type=module", "--eval", program)
		cmd.Dir, cmd.Env = sdks, append(os.Environ(), "OPENAI_BASE_URL="+s.URL+"/v1", "OPENAI_API_KEY=any")
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), wants[i]) {
			t.Errorf("program %d should print %q: %v: %s", i+1, wants[i], err, out)
		}
	}
}

// buildEmbeddingProgram builds the program of embedding.md, with other addresses in place of its own.
func buildEmbeddingProgram(t *testing.T, addr, upstreamURL string) string {
	t.Helper()
	text := codeBlocks(t, "embedding.md", "go")[0]
	for shown, ours := range map[string]string{"127.0.0.1:8788": addr, "http://127.0.0.1:8080/v1": upstreamURL} {
		if !strings.Contains(text, shown) {
			t.Fatalf("the program no longer has the address %s", shown)
		}
		text = strings.ReplaceAll(text, shown, ours)
	}
	dir := t.TempDir()
	source, program := filepath.Join(dir, "main.go"), filepath.Join(dir, "embedding")
	testkit.Must(t, os.WriteFile(source, []byte(text), 0o600))
	build := exec.CommandContext(t.Context(), testkit.Program(t, "go"), "build", "-ldflags=-s -w", "-o", program, source)
	build.Dir = testkit.Path(t)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return program
}

func TestEmbeddingProgramInTheManualRuns(t *testing.T) {
	t.Parallel()
	up, addr := testkit.NewUpstream(t), testkit.FreeAddr(t)
	program := testkit.NewProcess(t, addr, buildEmbeddingProgram(t, addr, up.URL))
	program.Env = []string{"ANN_KEY=sk-ann", "MODEL_KEY=sk-model"}
	url := "http://" + addr + "/llm"

	program.Start()
	if reply := testkit.NewClient(t, url, "sk-other").Do(http.MethodPost, "/v1/responses", `{"model":"m","input":"hello"}`); reply.Status != http.StatusUnauthorized {
		t.Errorf("another key got %d: %s", reply.Status, reply.Body)
	}
	first := testkit.NewClient(t, url, "sk-ann").Do(http.MethodPost, "/v1/responses", `{"model":"m","input":"My name is Ada."}`)
	program.Signal(syscall.SIGTERM)
	if status := program.Wait(); first.Status != http.StatusOK || status != 0 {
		t.Fatalf("it answered %s, and ended with status %d", first.Body, status)
	}

	// After a restart, the thread goes on over a WebSocket.
	program.Start()
	up.Always(testkit.Say("Ada."))
	second := testkit.NewClient(t, url, "sk-ann").Must(`"previous_response_id":%s,"input":"Who am I?"`, first.Body.Get("id"))
	sent := up.Last()
	if second.Text() != "Ada." || !strings.Contains(string(sent.Body.Get("messages")), "My name is Ada.") {
		t.Errorf("the model got %s, and the client %s", sent.Body, second)
	}
	if key := sent.Header.Get("Authorization"); key != "Bearer sk-model" {
		t.Errorf("the model got the key %q", key)
	}
}
