package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestMainThreadIsNoSubAgentsAndWasKept(t *testing.T) {
	u := &User{home: t.TempDir()}
	main, other, agent, unkept := strings.Repeat("a", 36), strings.Repeat("b", 36), strings.Repeat("c", 36), strings.Repeat("d", 36)
	dir := filepath.Join(u.home, "sessions", "2026", "01", "02")
	testkit.Must(t, os.MkdirAll(dir, 0o700))
	for id, source := range map[string]string{main: `"cli"`, other: `"cli"`, agent: `{"subagent":"review"}`} {
		head := fmt.Appendf(nil, `{"payload":{"session_id":%q,"source":%s}}`, main, source)
		testkit.Must(t, os.WriteFile(filepath.Join(dir, "rollout-T-"+id+".jsonl"), head, 0o600))
	}
	for want, threads := range map[string][]string{other: {unkept, agent, other, main}, main: {agent}, "": {unkept, "*", ""}} {
		if got := u.MainThread(threads); got != want {
			t.Errorf("%q gave %q", threads, got)
		}
	}
}
