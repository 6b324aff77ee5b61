package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

// This follows the steps in docs/upkeep.md.
func TestBackupIsRestored(t *testing.T) {
	t.Parallel()
	store, backup := filepath.Join(t.TempDir(), "state.db"), filepath.Join(t.TempDir(), "backup.db")
	s := startServer(t, "--upstream", "demo", "--store", store, "--backup", backup)
	testkit.Eventually(t, "a backup soon after the start", func() bool { return hasContent(backup) })
	id := s.client("").Must(`"input":"remember me"`).ID()
	s.Signal(syscall.SIGTERM)
	if code := s.Wait(); code != 0 {
		t.Fatalf("exit code %d: %s", code, s.Log())
	}

	testkit.Must(t, os.Rename(store, store+".damaged"))
	copied, err := os.ReadFile(backup)
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(store, copied, 0o600))
	s.Start()
	if text := s.client("").Must(`"previous_response_id":%q,"input":"and?"`, id).Text(); !strings.Contains(text, "remember me") {
		t.Errorf("after the restore the demo said %q", text)
	}
}

func TestBackupOutlivesALostStore(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	store, backup, link := filepath.Join(dir, "state.db"), filepath.Join(dir, "backup.db"), filepath.Join(dir, "link")
	testkit.Must(t, os.Symlink("backup.db", link))
	s := startServer(t, "--upstream", "demo", "--store", store, "--backup", link, "--backup-every", "20ms")
	id := s.client("").Must(`"input":"remember me"`).ID()
	written := func() int { return strings.Count(s.Log(), "backup written") }
	before := written()
	testkit.Eventually(t, "a backup that began after the turn", func() bool { return written() >= before+3 })
	s.Kill()

	testkit.Must(t, os.Remove(store))
	s.Start()
	kept, _ := filepath.Glob(backup + ".before-*")
	if len(kept) != 1 {
		t.Fatalf("set aside: %v", kept)
	}
	restored := startServer(t, "--upstream", "demo", "--store", kept[0])
	if reply := restored.client("").Do(http.MethodGet, "/v1/responses/"+id, ""); reply.Status != http.StatusOK {
		t.Errorf("the old backup gives %v", reply)
	}
}

func TestFailedBackupIsReported(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(t.TempDir(), "mounted")
	testkit.Must(t, os.Mkdir(folder, 0o700))
	s := startServer(t, "--upstream", "demo", "--backup", filepath.Join(folder, "backup.db"), "--backup-every", "20ms")
	testkit.Must(t, os.Rename(folder, folder+".gone"))
	testkit.Eventually(t, "the failure is logged", func() bool { return strings.Contains(s.Log(), "the backup failed") })
	s.client("").Must(`"input":"turns go on"`)
	s.Signal(syscall.SIGTERM)
	if code := s.Wait(); code == 0 || !strings.Contains(s.Log(), "the backup at exit failed") {
		t.Errorf("exit code %d: %s", code, s.Log())
	}
}

func TestBadBackupFlagsAreExplained(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.Must(t, os.WriteFile("old.db", nil, 0o600))
	testkit.Must(t, os.Link("old.db", "hard"))
	for link, target := range map[string]string{"soft": "old.db", "dangling": "new.db", "here": ".", "loop": "loop"} {
		testkit.Must(t, os.Symlink(target, link))
	}
	for flags, want := range map[string]string{
		"--store memory --backup b":              "memory",
		"--store redis://127.0.0.1:1 --backup b": "Redis",
		"--store new.db --backup-every 5m":       "give it a file",
		"--store new.db --backup=":               "empty",
		"--store new.db --backup none/b":         "does not exist",
		"--store new.db --backup none/":          "does not exist",
		"--store new.db --backup here/":          "not a regular file",
		"--store new.db --backup loop":           "too many links",
		"--store new.db --backup ./new.db":       "the store itself",
		"--store new.db --backup here/new.db":    "the store itself",
		"--store new.db --backup dangling":       "the store itself",
		"--store dangling --backup new.db":       "the store itself",
		"--store sub/new.db --backup sub/new.db": "the store itself",
		"--store old.db --backup soft":           "the store itself",
		"--store old.db --backup hard":           "the store itself",
		"--store b.snapshot --backup b":          "the store itself",
		"--store b.partial --backup b":           "the store itself",
	} {
		_, _, err := command(t, strings.Fields("serve --upstream demo --listen 127.0.0.1:0 "+flags)...)
		if err == nil || !strings.HasPrefix(err.Error(), "--backup") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", flags, err)
		}
	}
}
