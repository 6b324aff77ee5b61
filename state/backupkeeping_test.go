package state

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestOnlyABackupWithOtherDataIsKept(t *testing.T) {
	r, path := open(t, filepath.Join(t.TempDir(), "state.db"), Options{}), filepath.Join(t.TempDir(), "copy.db")
	want := func(last string, isWanted bool) {
		t.Helper()
		isKept := false
		testkit.Must(t, r.BackupKeeping(t.Context(), path, func(time.Time) error { isKept = true; return nil }))
		if isKept != isWanted {
			t.Errorf("the last backup is %s, and kept is %v", last, isKept)
		}
	}
	write := func(old, revision string) {
		testkit.Must(t, r.Ledger().Replace(t.Context(), "2026-06-01", "w", old, ledger.Page{Revision: revision, Rows: []byte("[]")}, time.Hour))
	}
	want("missing", false)
	write("", "1")
	want("empty", false)
	want("the same", false)
	write("1", "2")
	if err := r.BackupKeeping(t.Context(), path, func(time.Time) error { return os.ErrPermission }); !errors.Is(err, os.ErrPermission) {
		t.Errorf("a copy that cannot be kept gives %v", err)
	}
	want("different", true)
	testkit.Must(t, os.WriteFile(path, []byte("clear text"), 0o600))
	want("unreadable", false)
}

func TestAClearBackupIsEncryptedBeforeItIsKept(t *testing.T) {
	replaced, orphaned := copyOldFile(t, "63bb034"), copyOldFile(t, "63bb034")
	r, path := open(t, filepath.Join(t.TempDir(), "state.db"), Options{}), replaced.path
	replaced.path += ".kept"
	testkit.Must(t, r.BackupKeeping(t.Context(), path, func(time.Time) error { return os.Link(path, replaced.path) }))
	if hasData, err := PrepareToKeep(t.Context(), orphaned.path, slog.New(slog.DiscardHandler)); !hasData || err != nil {
		t.Errorf("got %v, %v", hasData, err)
	}
	for _, f := range []oldFile{replaced, orphaned} {
		f.wantNothingClear(f.path)
		restored, _ := f.open()
		checkFixture(restored, f.fixtureIDs)
	}
}
