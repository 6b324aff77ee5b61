package disk

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestReplaceKeepsLinkAndMode(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.Must(t, Replace("dotfiles/other", nil))
	testkit.Must(t, os.Symlink("dotfiles/config", "link"))
	testkit.Must(t, Replace("link", []byte("first")))
	if mode := ModeOf("link"); mode != 0o600 {
		t.Errorf("a new file has the mode %v", mode)
	}
	testkit.Must(t, os.Chmod("link", 0o400))
	testkit.Must(t, Replace("link", []byte("second")))
	content, _ := os.ReadFile("dotfiles/config")
	if files, _ := os.ReadDir("dotfiles"); string(content) != "second" || ModeOf("link") != 0o400 || len(files) != 2 {
		t.Errorf("%q with the mode %v, among %v", content, ModeOf("link"), files)
	}
}

func TestDiscardedDraftsLeaveNothing(t *testing.T) {
	dir := t.TempDir()
	var drafts Drafts
	_, err := drafts.Add(filepath.Join(dir, "a"), []byte("a"), 0o600)
	testkit.Must(t, err)
	drafts.Discard()
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("%v is left", files)
	}
}

func TestLockHasOneHolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	for range 2 {
		unlock, err := Lock(t.Context(), path, testkit.Patience)
		testkit.Must(t, err)
		if _, err := Lock(t.Context(), path, 20*time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a second holder got %v", err)
		}
		unlock()
	}
}
