package main

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/testkit"
)

func keyCommand(t *testing.T, file string, args ...string) string {
	t.Helper()
	out, _, err := command(t, append([]string{"key", "--api-key-file", file}, args...)...)
	if err != nil {
		t.Errorf("key %s: %v", args, err)
	}
	return strings.TrimSuffix(out, "\n")
}

func TestKeyIsRevokedAndReplacedWithNoSignal(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "keys")
	first := keyCommand(t, file, "add", "ann")
	s := startServer(t, "--upstream", "demo", "--api-key-file", file)
	socket := s.client(first)
	id := socket.Must(`"input":"mine"`).ID()
	_, held, _ := strings.Cut(strings.TrimSpace(readDoc(t, file)), ":")
	for _, guess := range []string{held, strings.TrimSuffix(strings.TrimPrefix(held, "<digest "), ">")} {
		if strings.Contains(held, first) || s.client(guess).Dial() != http.StatusUnauthorized {
			t.Errorf("%s opens the server", guess)
		}
	}

	keyCommand(t, file, "revoke", "ann")
	testkit.Eventually(t, "the last key is out", func() bool { return s.client(first).Dial() == http.StatusUnauthorized })
	if turn := socket.Ask(`"input":"still here?"`); turn.Code() != "invalid_api_key" || s.client("").Dial() != http.StatusUnauthorized {
		t.Errorf("want a locked server, and its socket got %s", turn.Last())
	}

	second := keyCommand(t, file, "add", "ann")
	testkit.Eventually(t, "the new key is in", func() bool { return s.client(second).Dial() == http.StatusSwitchingProtocols })
	s.client(second).Must(`"previous_response_id":%q`, id)
	if log := s.Log(); strings.Contains(log, first) || strings.Contains(log, second) {
		t.Errorf("a key is in the log: %s", log)
	}
}

func TestKeysAddedAtOnceAreAllKept(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "keys")
	var adders sync.WaitGroup
	for i := range 10 {
		adders.Go(func() { keyCommand(t, file, "add", fmt.Sprint("user", i)) })
	}
	adders.Wait()
	if names := strings.Fields(keyCommand(t, file, "list")); len(names) != 10 {
		t.Errorf("the file has %q", names)
	}
}

func TestKeyCommandKeepsTheFileAsItWas(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"\uFEFF# team\r\nann:sk-1\r\n", "\xff\xfea\x00:\x001\x00\n\x00"} {
		file, link := filepath.Join(t.TempDir(), "keys"), filepath.Join(t.TempDir(), "link")
		testkit.Must(t, os.WriteFile(file, []byte(text), 0o600))
		testkit.Must(t, os.Chmod(file, 0o640)) //nolint:gosec // The mode is what is tested.
		testkit.Must(t, os.Symlink(file, link))
		before, err := os.Stat(file)
		testkit.Must(t, err)
		keyCommand(t, link, "add", "bob")
		keyCommand(t, file, "revoke", "bob")
		got, _ := os.ReadFile(link)
		if after, err := os.Stat(file); err != nil || string(got) != text || after.Mode() != before.Mode() {
			t.Errorf("%q became %q: %v", text, got, err)
		}
	}
}

func TestKeyWatchWaitsForAWholeFile(t *testing.T) {
	file, given := filepath.Join(t.TempDir(), "keys"), []string{}
	var log strings.Builder
	w := keyWatch{flags: &serveCmd{APIKeyFile: &file}, log: slog.New(slog.NewTextHandler(&log, nil))}
	w.setKeys = func(keys []httpapi.Key) { given = append(given, keys[0].Secret) }
	for _, text := range []string{"ann:old", "ann:old", "", "ann:n", "broken", "broken", "broken", "ann:new", "ann:new", "ann:new"} {
		testkit.Must(t, os.WriteFile(file, []byte(text), 0o600))
		w.poll()
	}
	if fmt.Sprint(given) != "[old new]" || strings.Count(log.String(), "line 1") != 1 {
		t.Errorf("the server was given %q, and logged %s", given, &log)
	}
}
