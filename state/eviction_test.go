package state

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/state/internal/kv"
)

const evicting = "--maxmemory 100mb --maxmemory-policy volatile-lru"

func TestEvictionPolicy(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		evicting: "volatile-lru",
		evicting + " --user default on nopass ~* +@all -config":       "volatile-lru",
		evicting + " --user default on nopass ~* +@all -info":         "volatile-lru",
		evicting + " --user default on nopass ~* +@all -info -config": "",
		"--maxmemory-policy allkeys-lru":                              "",
		"--maxmemory 100mb":                                           "",
	} {
		r := open(t, testkit.NewRedis(t, strings.Fields(flags)...).URL, Options{})
		if got, err := kv.EvictionPolicy(t.Context(), r.backend); got != want || err != nil {
			t.Errorf("%s: got %q, %v", flags, got, err)
		}
	}
}

func awaitEvictionWarning(t *testing.T, url string, afterOpen func()) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	testkit.Must(t, err)
	t.Cleanup(func() { _ = log.Close() })
	open(t, url, Options{Logger: slog.New(slog.NewTextHandler(log, nil))})
	afterOpen()
	testkit.Eventually(t, "the warning is logged", func() bool {
		text, _ := os.ReadFile(log.Name())
		return strings.Contains(string(text), "policy=volatile-lru")
	})
}

func TestEvictionWarningForALateRedis(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t, strings.Fields(evicting)...)
	redis.Kill()
	awaitEvictionWarning(t, redis.URL, func() { redis.Start() })
}

func TestEvictionWarningForOneNodeOfACluster(t *testing.T) {
	t.Parallel()
	nodes := testkit.NewClusterNodes(t)
	nodes[2].CLI("config", "set", "maxmemory", "100mb")
	nodes[2].CLI("config", "set", "maxmemory-policy", "volatile-lru")
	awaitEvictionWarning(t, "redis+cluster://"+nodes[0].Addr, func() {})
}
