package adapt

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/statefuld/statefuld/upstream/internal/profile"
)

func TestProfilesNameRealAdaptations(t *testing.T) {
	for _, p := range profile.All {
		if _, err := Parse(p.Adapt); err != nil {
			t.Errorf("%s: %v", p.Name, err)
		}
	}
}

func TestLearnedStepsAreBoundedInTimeAndNumber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, scope, steps := NewMemory(), Scope{Tenant: "t", Thread: "a"}, Set{{Rule: AlternateRoles}, {Rule: TextOnly}}
		m.Keep(scope, steps)
		time.Sleep(learnedLife - time.Second)
		m.Keep(scope, steps)
		if got := m.Recall(scope); !slices.Equal(got, steps) {
			t.Errorf("recalled %v", got)
		}
		time.Sleep(time.Second)
		if got := m.Recall(scope); len(got) != 0 {
			t.Errorf("after its life, recalled %v", got)
		}
		for i := range maxLearned + 1 {
			m.Keep(Scope{Thread: fmt.Sprint(i)}, Set{{Rule: TextOnly}})
		}
		if got := m.Recall(Scope{Thread: "0"}); len(got) != 0 {
			t.Errorf("the oldest of too many is still there: %v", got)
		}
	})
}
