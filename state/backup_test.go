package state

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestBackupOfABusyStore(t *testing.T) {
	r := open(t, filepath.Join(t.TempDir(), "state.db"), Options{})
	id := r.turn(Turn{}, "a")
	var turns sync.WaitGroup
	defer turns.Wait()
	turns.Go(func() {
		for range 40 {
			r.turn(Turn{}, strings.Repeat("x", backupStep/50))
		}
	})
	for i := range 4 {
		if i == 3 {
			turns.Wait() // The last copy takes more than one step.
		}
		path := filepath.Join(t.TempDir(), "backup.db")
		for _, leftOver := range []string{path, path + ".partial"} {
			testkit.Must(t, os.WriteFile(leftOver, []byte("old"), 0o644)) //nolint:gosec // the backup must not inherit this mode
		}
		testkit.Must(t, r.Backup(t.Context(), path))
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Fatalf("the backup is not private: %v, %v", info, err)
		}
		open(t, path, Options{}).wantContext(Turn{Parent: id}, "a A")
	}
}

func TestFailedBackupLeavesTheLastOne(t *testing.T) {
	removed := filepath.Join(t.TempDir(), "state.db")
	stores := []*rig{open(t, "memory", Options{}), open(t, removed, Options{})}
	testkit.Must(t, os.Remove(removed))
	for _, r := range stores {
		dir := t.TempDir()
		path := filepath.Join(dir, "backup.db")
		testkit.Must(t, os.WriteFile(path, []byte("last"), 0o600))
		err := r.Backup(t.Context(), path)
		files, _ := os.ReadDir(dir)
		if text, _ := os.ReadFile(path); err == nil || string(text) != "last" || len(files) != 1 {
			t.Errorf("%s: error %v, backup %.20q, files %v", r.url, err, text, files)
		}
	}
}
