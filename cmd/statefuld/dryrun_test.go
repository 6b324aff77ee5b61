package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestCheckMakesNothing(t *testing.T) {
	t.Parallel()
	dir, keys := t.TempDir(), filepath.Join(t.TempDir(), "keys")
	testkit.Must(t, os.WriteFile(keys, []byte("ann:HIDDEN\n"), 0o600))
	out, log, err := command(t, "serve", "--check", "--upstream", "demo", "--api-key-file", keys, "--api-key", "HIDDEN2",
		"--store", filepath.Join(dir, "new", "state.db"), "--backup", filepath.Join(dir, "new", "copy.db"), "--trace", filepath.Join(dir, "trace"))
	if made, _ := os.ReadDir(dir); err != nil || len(made) > 0 || !strings.Contains(out, "ann, 1 of --api-key") || strings.Contains(out+log, "HIDDEN") {
		t.Errorf("%v; it made %v, and said %s%s", err, made, out, log)
	}
}

func TestCheckBesideARunningServer(t *testing.T) {
	t.Parallel()
	store := filepath.Join(t.TempDir(), "state.db")
	s := startServer(t, "--upstream", "demo", "--store", store)
	out, _, err := command(t, "serve", "--check", "--upstream", "demo", "--store", store, "--listen", strings.TrimPrefix(s.URL, "http://"))
	if err != nil || !strings.Contains(out, s.URL+"/v1") {
		t.Errorf("%v: %s", err, out)
	}
}

func TestCheckLeavesTheBackupOfALostStore(t *testing.T) {
	t.Parallel()
	backup := filepath.Join(t.TempDir(), "copy.db")
	testkit.Must(t, os.WriteFile(backup, []byte("precious"), 0o600))
	_, _, err := command(t, "serve", "--check", "--upstream", "demo", "--store", filepath.Join(t.TempDir(), "state.db"), "--backup", backup)
	if err != nil || readDoc(t, backup) != "precious" {
		t.Errorf("the backup has changed, or: %v", err)
	}
}
