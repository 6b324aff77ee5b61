package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestCodexExecNeverGivesANoticeAsItsResult(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	testkit.Must(t, err)
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		down, up, home := testkit.NewUpstream(t), testkit.NewUpstream(t), t.TempDir()
		down.Always(testkit.Refuse(503, "down"))
		up.ThenOnPost(testkit.Stream(testkit.Events(testkit.Call("c", "exec_command", `{"cmd":"true"}`))...))
		up.Always(testkit.Stream(testkit.Events()...))
		models := writeFile(t, filepath.Join(home, "models.toml"), fmt.Sprintf(`upstream = [{name = "a", url = %q}, {name = "b", url = %q}]
model = [{name = "first", upstream = "a", fallback = ["second"]}, {name = "second", upstream = "b"}]`, down.URL, up.URL))
		writeFile(t, filepath.Join(home, ".codex", "config.toml"), testkit.QuietCodex)

		var shown strings.Builder
		cmd := exec.CommandContext(t.Context(), self, "codex", "--codex", o.Program, "--config", models, "--", "exec", "--skip-git-repo-check", "go")
		cmd.Dir, cmd.Stderr = o.Dir, &shown
		cmd.Env = []string{roleVariable + "=statefuld", "PATH=" + os.Getenv("PATH"), "HOME=" + home, "SHELL=/bin/bash"}
		result, err := cmd.Output()
		if err != nil || strings.TrimSpace(string(result)) != "" || strings.Count(shown.String(), "statefuld: `second` is answering") != 1 {
			t.Errorf("Codex ended with %v and the result %q, and showed %s", err, result, &shown)
		}
		if body := string(up.Last().Body); strings.Contains(body, "is answering") {
			t.Errorf("the model read the notice: %s", body)
		}
	})
}
