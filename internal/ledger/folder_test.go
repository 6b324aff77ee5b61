package ledger

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

func turnsInFolder(t *testing.T, dir string) (turns int64, err error) {
	l := New(Folder(dir), nil)
	defer l.Close(t.Context())
	rows, err := l.Rows(t.Context(), Query{To: "9999"})
	for _, row := range rows {
		turns += row.Turns
	}
	return turns, err
}

func TestFolderCountsWritersThatEndAtOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "usage")
	var writers sync.WaitGroup
	for range 30 {
		writers.Go(func() {
			l := New(Folder(dir), nil)
			l.Add(Row{Model: "m", Counts: Counts{Turns: 1}})
			l.Close(t.Context())
		})
	}
	writers.Wait()
	if turns, err := turnsInFolder(t, dir); turns != 30 || err != nil {
		t.Errorf("%d turns, %v", turns, err)
	}
}

func TestFolderRemovesOnlyOldDaysAndReportsDamage(t *testing.T) {
	dir := t.TempDir()
	old, yesterday := string(daysBefore(time.Now(), KeptDays+2)), string(daysBefore(time.Now(), 1))
	for _, name := range []string{old, yesterday, "1 note"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	l := New(Folder(dir), nil)
	l.Add(Row{Model: "m", Counts: Counts{Turns: 1}})
	l.Close(t.Context())
	for name, isKept := range map[string]bool{old: false, yesterday: true, "1 note": true} {
		if _, err := os.Stat(filepath.Join(dir, name)); (err == nil) != isKept {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := turnsInFolder(t, dir); err == nil {
		t.Error("an emptied file passed for a day without turns")
	}
}
