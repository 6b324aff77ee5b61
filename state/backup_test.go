package state

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestBackupOfABusyStore(t *testing.T) {
	r := open(t, filepath.Join(t.TempDir(), "state.db"), Options{})
	id := r.turn(Turn{}, "a")
	var turns sync.WaitGroup
	defer turns.Wait()
	turns.Go(func() {
		for range 40 {
			r.turn(Turn{}, noise(backupStep/50))
		}
	})
	for i := range 4 {
		if i == 3 {
			turns.Wait() // The last copy takes more than one step.
		}
		path := filepath.Join(t.TempDir(), "backup.db")
		for _, leftOver := range []string{path, path + ".partial", path + ".snapshot"} {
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

func TestBackupLacksDeletedText(t *testing.T) {
	r := open(t, filepath.Join(t.TempDir(), "state.db"), Options{})
	kept, deleted := r.turn(Turn{}, "a"), r.turn(Turn{}, noise(300_000))
	record, err := r.get(t.Context(), r.placeOf(deleted).key, 0, recordField(deleted[len(deleted)-wire.NodeLen:]))
	testkit.Must(t, err)
	testkit.Must(t, r.Delete(t.Context(), r.tenant, deleted))
	dir := t.TempDir()
	path := filepath.Join(dir, "backup.db")
	testkit.Must(t, r.Backup(t.Context(), path))
	for file, want := range map[string]bool{r.url: true, path: false} {
		text, err := os.ReadFile(file)
		testkit.Must(t, err)
		if got := bytes.Contains(text, record[0][:100]); got != want {
			t.Errorf("%s holds the deleted text: %v", file, got)
		}
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("more than the backup is left: %v", files)
	}
	restored := open(t, path, Options{})
	restored.wantContext(Turn{Parent: restored.turn(Turn{Parent: kept}, "b")}, "a A b B")
}
