package state

import (
	"path/filepath"
	"sync"
	"testing"

	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestFailuresExpireAndFollowTheirTenant(t *testing.T) {
	t.Parallel()
	for _, url := range []string{filepath.Join(t.TempDir(), "store.db"), testkit.NewRedis(t).URL} {
		r := open(t, url, Options{})
		var writers sync.WaitGroup
		for _, tenant := range []string{"gone", "old", "gone", "gone"} {
			writers.Go(func() {
				add := func(lines []report.Line) []report.Line { return append(lines, report.Line{Tenant: tenant}) }
				if err := r.FailureStorage().EditFailures(t.Context(), add); err != nil {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		if lines, err := r.FailureStorage().Failures(t.Context()); err != nil || len(lines) != 4 {
			t.Errorf("%s: four writers left %+v, %v", url, lines, err)
		}
		_, err := r.DeleteTenant(t.Context(), "gone")
		testkit.Must(t, err)
		_, _, err = r.MoveTenant(t.Context(), "old", "new")
		testkit.Must(t, err)
		life, _, _ := r.life(t.Context(), failuresKey)
		if lines, _ := r.FailureStorage().Failures(t.Context()); len(lines) != 1 || lines[0].Tenant != "new" || life <= 0 || life > report.ArchiveLife {
			t.Errorf("%s: %+v, for %s", url, lines, life)
		}
	}
}
