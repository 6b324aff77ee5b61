package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

// tenantSays runs a tenant command, and checks its outcome and that it printed no key.
func tenantSays(t *testing.T, succeeds bool, want string, args ...string) {
	t.Helper()
	said, log, err := command(t, append([]string{"tenant"}, args...)...)
	if said += log; err != nil {
		said += err.Error()
	}
	if (err == nil) != succeeds || !strings.Contains(said, want) || strings.Contains(said, "HIDDEN") {
		t.Errorf("tenant %s said %q (error: %v), want %q", args, said, err, want)
	}
}

func TestTenantOfAKeyThatGetsAName(t *testing.T) {
	dir := t.TempDir()
	store, keys, keyFile := filepath.Join(dir, "state.db"), filepath.Join(dir, "keys"), filepath.Join(dir, "key")
	testkit.Must(t, os.WriteFile(keys, []byte("ann:HIDDEN\n"), 0o600))
	testkit.Must(t, os.WriteFile(keyFile, []byte("\uFEFFHIDDEN\r\n\r\n"), 0o600))
	t.Setenv("STATEFULD_STORE", store)
	t.Setenv("OLD_KEY", "HIDDEN")

	s := startServer(t, "--upstream", "demo", "--store", store, "--api-key", "HIDDEN")
	id := s.client("HIDDEN").Must(`"input":"mine"`).ID()
	tenantSays(t, false, "a statefuld is already running", "move", "--from-key", "HIDDEN", "--to-name", "ann")
	s.Kill()

	tenantSays(t, true, "has no data", "move", "--from-key", "HIDDEN-typo", "--to-name", "ann")
	tenantSays(t, true, "Would move 1 response(s)", "move", "--from-key-env", "OLD_KEY", "--to-name", "ann", "--dry-run")
	tenantSays(t, true, "Moved 1 response(s)", "move", "--from-key-file", keyFile, "--to-name", "ann")
	tenantSays(t, true, "nothing to move", "move", "--from-key", "HIDDEN", "--to-name", "ann")
	tenantSays(t, false, "add --yes", "delete", "--name", "ann")
	tenantSays(t, true, "Would delete 1 response(s)", "delete", "--name", "ann", "--dry-run", "--yes")

	s = startServer(t, "--upstream", "demo", "--store", store, "--api-key-file", keys)
	s.client("HIDDEN").Must(`"previous_response_id":%q,"input":"still mine"`, id)
	s.Kill()
	tenantSays(t, true, "Deleted 2 response(s)", "delete", "--name", "ann", "--yes")
	tenantSays(t, true, "has no data", "delete", "--name", "ann", "--yes")
}

func TestUsageMovesWithItsTenant(t *testing.T) {
	t.Parallel()
	store := "--store=" + testkit.NewRedis(t).URL
	s := startServer(t, "--upstream", "demo", store)
	s.client("").Must(`"input":"mine","store":false`)
	other := startServer(t, "--upstream", "demo", store)
	hasUsage := func(key string) bool {
		return strings.Contains(string(other.client(key).Do(http.MethodGet, "/usage", "").Body), "input_tokens")
	}
	testkit.Eventually(t, "the usage is stored", func() bool { return hasUsage("") })
	tenantSays(t, true, "ove", "move", store, "--from-no-key", "--to-key", "HIDDEN", "--dry-run")
	tenantSays(t, true, "Moved the usage of 1 day(s)", "move", store, "--from-no-key", "--to-key", "HIDDEN")
	tenantSays(t, true, "Moved the usage of 1 day(s)", "move", store, "--from-key", "HIDDEN", "--to-name", "ann")
}

func TestTenantCommandsBesideALiveReplica(t *testing.T) {
	t.Parallel()
	store := "--store=" + testkit.NewRedis(t).URL
	s := startServer(t, "--upstream", "demo", store)
	id := s.client("").Must(`"input":"mine"`).ID()
	tenantSays(t, true, "Moved 1 response(s)", "move", store, "--from-no-key", "--to-key", "HIDDEN")
	c := s.client("HIDDEN")
	cached := c.Must(`"previous_response_id":%q,"input":"on","store":false`, id).ID()

	tenantSays(t, true, "Deleted 2 response(s)", "delete", store, "--key", "HIDDEN", "--yes")
	if reply := c.Do(http.MethodGet, "/responses/"+id, ""); reply.Status != http.StatusNotFound {
		t.Errorf("a deleted response gave %d", reply.Status)
	}
	c.Send(`"previous_response_id":%q,"input":"on","store":false`, cached)
	if event := string(c.Next()); !strings.Contains(event, "previous_response_not_found") {
		t.Errorf("a deleted chain gave %s", event)
	}
}

func TestTenantSlipsAreNamed(t *testing.T) {
	t.Parallel()
	absent := filepath.Join(t.TempDir(), "HIDDEN")
	for want, args := range map[string][]string{
		"exactly one of --name":      {"delete", "--name=a", "--key=HIDDEN"},
		"exactly one of --to-name":   {"move", "--from-name=a"},
		"--key: the name or key is":  {"delete", "--key= "},
		"--key: give one key":        {"delete", "--key=HIDDEN\nHIDDEN"},
		"--key-env: no variable":     {"delete", "--key-env=HIDDEN"},
		"--key-file: ":               {"delete", "--key-file", absent},
		"starts with a dash":         {"delete", "--key", "-HIDDEN"},
		"the same tenant":            {"move", "--from-name=a", "--to-name=a "},
		"--store: there is no such":  {"delete", "--name=a", "--store", absent},
		"--store: the memory store ": {"delete", "--name=a", "--store=memory"},
	} {
		tenantSays(t, false, want, args...)
	}
}

func TestTenantCommandTellsOfAMigration(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir, os.DirFS(testkit.Path(t, "state", "testdata", "format1"))))
	_, log, err := command(t, "tenant", "delete", "--no-key", "--dry-run", "--store", filepath.Join(dir, "state.db"))
	if err != nil || !strings.Contains(log, "the store is migrated") {
		t.Errorf("it logged %q (%v)", log, err)
	}
}
