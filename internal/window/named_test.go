package window

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"
)

func TestNamedWindowsInAFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "windows")
	var runs sync.WaitGroup
	for i := range 8 {
		runs.Go(func() { NewNamed(dir).Keep(strconv.Itoa(i), 100+i) })
	}
	runs.Wait()
	later, old := NewNamed(dir), time.Now().Add(-namedLife)
	for i := range 8 {
		if got := later.Recall(strconv.Itoa(i)); got != 100+i {
			t.Errorf("run %d has left %d", i, got)
		}
	}
	if err := os.Chtimes(filepath.Join(dir, digestOf("0")), old, old); err != nil || later.Recall("0") != 0 {
		t.Errorf("an old window is still believed: %v", err)
	}
	for i := range maxNamed {
		if err := os.WriteFile(filepath.Join(dir, digestOf("x"+strconv.Itoa(i))), []byte("damaged"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	later.Keep("new", 7)
	if files, _ := os.ReadDir(dir); len(files) != maxNamed || later.Recall("x1000") != 0 {
		t.Errorf("%d files are left, and a damaged one gives %d", len(files), later.Recall("x1000"))
	}
}
