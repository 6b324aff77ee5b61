package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/keyfile"
	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestJoinedKeyFilesKeepTheirTenants(t *testing.T) {
	want := []httpapi.Key{{Name: "ann", Secret: "sk-1"}, {Name: "bob", Secret: "sk-2"}}
	got, err := keyfile.Parse("\uFEFFann:sk-1\r\n\uFEFF# another file\r\n\uFEFF\r\n\uFEFF bob:sk-2\uFEFF")
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestKeyFileWithAnyLineEnds(t *testing.T) {
	want := []httpapi.Key{{Name: "ann", Secret: "sk-1"}, {Name: "bob", Secret: "sk-2"}}
	path := filepath.Join(t.TempDir(), "keys")
	for _, end := range []string{"\n", "\r\n", "\r"} {
		testkit.Must(t, os.WriteFile(path, []byte("# the team"+end+"ann:sk-1"+end+end+"bob:sk-2"+end), 0o600))
		got, err := (&serveCmd{APIKeyFile: &path}).keys()
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v", end, got, err)
		}
	}
}
