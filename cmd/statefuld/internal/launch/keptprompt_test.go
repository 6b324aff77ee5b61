package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/statefuld/statefuld/internal/disk"
	"github.com/statefuld/statefuld/internal/testkit"
)

// versionedCodex has the version that is in the file "version" of the folder where it
// starts, as under a version manager. Its prompt names that, and it notes each start in "starts".
const versionedCodex = `echo "$1" >> starts
[ "$1" = --version ] && exec cat version
prompt="prompt $(cat version)"
[ -e update ] && mv update version
exec curl -s -d "{\"instructions\":\"$prompt\"}" "$HTTP_PROXY"`

func put(t *testing.T, path, content string) {
	t.Helper()
	testkit.Must(t, disk.Replace(path, []byte(content)))
}

func newVersionedCodex(t *testing.T) string {
	testkit.Program(t, "curl")
	codex := fakeCodex(t, versionedCodex)
	put(t, "version", "1")
	return codex
}

// wantKept checks the prompt, and whether Codex had to run a turn for it. It returns how Codex was started.
func wantKept(t *testing.T, codex, want string, wantTurn bool) string {
	t.Helper()
	put(t, "starts", "")
	got, err := KeptPrompt(t.Context(), codex, "kept")
	starts, _ := os.ReadFile("starts")
	if got != want || err != nil || strings.Contains(string(starts), "exec") != wantTurn {
		t.Errorf("got %q, %v after the starts %q; want %q, and a turn: %v", got, err, starts, want, wantTurn)
	}
	return string(starts)
}

func TestKeptPromptFollowsTheCodexBehindAWrapper(t *testing.T) {
	codex := newVersionedCodex(t)
	wantKept(t, codex, "prompt 1", true)
	wantKept(t, codex, "prompt 1", false)
	put(t, "version", "2")
	put(t, "update", "1") // It goes back during the turn, so that prompt is not kept.
	wantKept(t, codex, "prompt 2", true)
	wantKept(t, codex, "prompt 1", false)
	put(t, "version", "2")
	wantKept(t, codex, "prompt 2", true)

	script, err := os.ReadFile(codex)
	testkit.Must(t, err)
	put(t, codex, string(script)+"# built again, with the same version\n")
	wantKept(t, codex, "prompt 2", true)

	put(t, "version", "")
	wantKept(t, codex, "prompt ", true)
	wantKept(t, codex, "prompt ", true)
}

func TestKeptPromptDoesNotStartNpmsShim(t *testing.T) {
	codex := newVersionedCodex(t)
	put(t, "pkg/bin/other", "")
	testkit.Must(t, os.Rename(codex, "pkg/bin/codex.js"))
	testkit.Must(t, os.Symlink("pkg/bin/codex.js", codex))
	for _, version := range []string{"1", "2"} {
		put(t, "version", version)
		put(t, "pkg/package.json", fmt.Sprintf(`{"name":"@openai/codex","version":%q}`, version))
		wantKept(t, codex, "prompt "+version, true)
		if starts := wantKept(t, codex, "prompt "+version, false); starts != "" {
			t.Errorf("Codex was started with %q", starts)
		}
	}
	put(t, "codex.cmd", `"%dp0%\pkg\bin\codex.js" %*`)
	if got := packageVersion("codex.cmd"); got != "2" {
		t.Errorf("behind a batch file is the version %q", got)
	}
	put(t, "pkg/package.json", `{"name":"a-wrapper","version":"2"}`)
	if got := packageVersion("pkg/bin/codex.js"); got != "" {
		t.Errorf("another package gave Codex the version %q", got)
	}
}

func TestKeptPromptSurvivesDamage(t *testing.T) {
	codex := newVersionedCodex(t)
	put(t, "kept", "a file in place of the folder")
	wantKept(t, codex, "prompt 1", true)
	testkit.Must(t, os.Remove("kept"))
	wantKept(t, codex, "prompt 1", true)
	files, _ := filepath.Glob("kept/*")
	whole, err := os.ReadFile(files[0])
	testkit.Must(t, err)
	for _, damaged := range []string{"", "\x00\x00", string(whole[:len(whole)-1]), string(whole) + "x"} {
		put(t, files[0], damaged)
		wantKept(t, codex, "prompt 1", true)
		wantKept(t, codex, "prompt 1", false)
	}
}

func TestKeptPromptIsBoundedAndShared(t *testing.T) {
	codex := newVersionedCodex(t)
	for i := range 2 * maxKeptPrompts {
		put(t, fmt.Sprint("kept/", i), "")
	}
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() {
			if got, err := KeptPrompt(t.Context(), codex, "kept"); got != "prompt 1" {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
	runs.Wait()
	wantKept(t, codex, "prompt 1", false)
	if files, _ := os.ReadDir("kept"); len(files) > maxKeptPrompts {
		t.Errorf("%d files are kept", len(files))
	}
}
