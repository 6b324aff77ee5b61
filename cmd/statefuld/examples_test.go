package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

// codeBlocks returns a page's examples in one language.
func codeBlocks(t *testing.T, page, language string) []string {
	t.Helper()
	return matches(manual(t, page), "(?s)```"+language+"\n(.*?)```", "$1")
}

func TestJavaScriptInTheManualRuns(t *testing.T) {
	t.Parallel()
	node, sdks := testkit.NodeSDKs(t)
	const remembered = `you said "My name is Ada."`
	wants := []string{remembered, "scripted demo", "400 previous_response_not_found req_", "tools.web_search", remembered, remembered}
	programs := codeBlocks(t, "sdk.md", "js")
	if len(programs) != len(wants) {
		t.Fatalf("sdk.md has %d programs, and this test knows the output of %d", len(programs), len(wants))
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

func TestEmbeddingProgramInTheManualCompiles(t *testing.T) {
	t.Parallel()
	source := filepath.Join(t.TempDir(), "main.go")
	testkit.Must(t, os.WriteFile(source, []byte(codeBlocks(t, "embedding.md", "go")[0]), 0o600))
	cmd := exec.CommandContext(t.Context(), testkit.Program(t, "go"), "vet", source)
	cmd.Dir = testkit.Path(t)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}
