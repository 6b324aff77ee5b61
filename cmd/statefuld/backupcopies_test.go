package main

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/state"
)

func newBackupFiles(t *testing.T) backupFiles {
	dir := t.TempDir()
	return backupFiles{filepath.Join(dir, "copy[1].db"), filepath.Join(dir, "state.db")}
}

// replaceAt stands for a backup that replaces one that was made at some time.
func (b backupFiles) replaceAt(t *testing.T, made time.Time) {
	testkit.Must(t, os.WriteFile(b.path, []byte("data"), 0o600))
	testkit.Must(t, b.keep(made))
	testkit.Must(t, os.Remove(b.path))
}

func (b backupFiles) list(t *testing.T, kind string) (times []string) {
	copies, err := b.copies(kind)
	testkit.Must(t, err)
	for _, made := range copies {
		times = append(times, made.Format("02 15:04"))
	}
	return times
}

func TestEarlierCopiesAreBoundedAndOutliveRestarts(t *testing.T) {
	t.Parallel()
	b, at := newBackupFiles(t), time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	b.store = b.nameOf(earlierCopy, at.Add(-time.Hour))
	others := []string{b.store, b.path + ".earlier-mine", b.nameOf(earlierCopy, at) + ".gz", b.nameOf(lostStoreCopy, at), filepath.Join(filepath.Dir(b.path), at.Format(copyTimeLayout))}
	for _, name := range others {
		testkit.Must(t, os.WriteFile(name, nil, 0o600))
	}
	for range 10 * 24 * 4 {
		b.replaceAt(t, at)
		testkit.Must(t, b.thin())
		at = at.Add(15 * time.Minute)
	}
	good := []string{"06 00:00", "07 00:00", "08 00:00", "09 00:00", "10 00:00", "10 21:00", "10 22:00", "10 23:00", "10 23:30", "10 23:45"}
	if got := b.list(t, earlierCopy); !slices.Equal(got, good) {
		t.Errorf("ten days leave %q", got)
	}
	for range 500 {
		b.replaceAt(t, at)
		at = at.Add(time.Hour)
	}
	if got := b.list(t, earlierCopy); !slices.Equal(got, append(good, "11 00:00", "01 19:00")) {
		t.Errorf("500 restarts leave %q", got)
	}
	for _, name := range others {
		_, err := os.Stat(name)
		testkit.Must(t, err)
	}
}

func TestOnlyBackupsAtIntervalsThinTheCopies(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := newBackupFiles(t)
		for minute := range 6 {
			b.replaceAt(t, time.Now().Add(time.Duration(minute)*time.Minute))
		}
		store, err := state.Open(t.Context(), b.store, state.Options{})
		testkit.Must(t, err)
		defer store.Close()
		for run, want := range []int{6, 3} {
			c := serveCmd{}
			c.Store, c.BackupEvery = b.store, span(time.Minute)
			finish := c.startBackups(t.Context(), store, b.path, slog.New(slog.DiscardHandler))
			time.Sleep(time.Second + time.Duration(run)*time.Minute)
			testkit.Must(t, finish())
			if got := b.list(t, earlierCopy); len(got) != want {
				t.Errorf("run %d leaves %q", run, got)
			}
		}
	})
}

func TestAStoreThatIsLostAtEveryStartDoesNotFillTheDisk(t *testing.T) {
	t.Parallel()
	b := newBackupFiles(t)
	for start := range 7 {
		testkit.Must(t, b.setAsideIfStoreIsLost(t.Context(), slog.New(slog.DiscardHandler)))
		if got := b.list(t, lostStoreCopy); len(got) != min(max(0, start-1), maxLostStores) {
			t.Fatalf("start %d has set aside %q", start, got)
		}
		store, err := state.Open(t.Context(), b.store, state.Options{})
		testkit.Must(t, err)
		if start > 0 { // The first one's backup is empty.
			testkit.Must(t, store.Ledger().Replace(t.Context(), "2026-06-01", "w", "", ledger.Page{Revision: fmt.Sprint(start), Rows: []byte("[]")}, time.Hour))
		}
		testkit.Must(t, store.Backup(t.Context(), b.path))
		testkit.Must(t, store.Close())
		testkit.Must(t, os.Remove(b.store))
		time.Sleep(time.Millisecond) // so that each copy has a name of its own
	}
}
