package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func readDoc(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func manual(t *testing.T, page string) string { return readDoc(t, testkit.Path(t, "docs", page)) }

// matches returns the first group of each match of a pattern.
func matches(text, pattern string) (found []string) {
	for _, groups := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, groups[1])
	}
	return found
}

func TestManualHasThePrintedConfig(t *testing.T) {
	printed := fmt.Sprintf(codexConfig, "http://127.0.0.1:8787/v1", "", keyVariable, "", "")
	const first = "model_provider ="
	_, rest, found := strings.Cut(printed, first)
	if settings := strings.TrimSpace(first + rest); !found || !strings.Contains(manual(t, "codex.md"), settings) {
		t.Errorf("codex.md lacks\n%s", settings)
	}
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob(testkit.Path(t, "docs", "*.md"))
	testkit.Must(t, err)
	reference, err := filepath.Glob(testkit.Path(t, "docs", "reference", "*.md"))
	testkit.Must(t, err)
	for _, page := range slices.Concat(pages, reference, []string{testkit.Path(t, "README.md")}) {
		for _, link := range matches(readDoc(t, page), `\]\(([^:)]+)\)`) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			headings := matches(strings.NewReplacer(" ", "-", "`", "", "'", "", ".", "").Replace(strings.ToLower(readDoc(t, target))), `(?m)^#+-(.*)`)
			if anchor != "" && !slices.Contains(headings, anchor) {
				t.Errorf("%s links to %s, and there is no such heading", filepath.Base(page), link)
			}
		}
	}
}

func TestSDKExample(t *testing.T) {
	t.Parallel()
	s := startServer(t, "--upstream", "demo")
	cmd := exec.CommandContext(t.Context(), testkit.Program(t, "go"), "run", "./docs/example", "demo")
	cmd.Dir, cmd.Env = testkit.Path(t), append(os.Environ(), "OPENAI_BASE_URL="+s.URL+"/v1", "OPENAI_API_KEY=any")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), `you said "My name is Ada."`) {
		t.Errorf("%v: %s", err, out)
	}
}
