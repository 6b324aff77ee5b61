package adapt

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

func TestManualListsTheAdaptations(t *testing.T) {
	page, err := os.ReadFile(testkit.Path(t, "docs", "adaptation.md"))
	testkit.Must(t, err)
	rows := regexp.MustCompile("(?m)^\\| `([a-z_]+)` \\|.*\\| (.*) \\|").FindAllStringSubmatch(string(page), -1)
	if len(rows) != len(table) {
		t.Fatalf("the manual has %d rows, and the code has %d", len(rows), len(table))
	}
	for i, row := range rows {
		if row[1] != table[i].name || (row[2] != "Nothing") != table[i].lossy {
			t.Errorf("the manual says that %s loses %q; the code has %s, lossy %v", row[1], row[2], table[i].name, table[i].lossy)
		}
	}
}

func TestProfilesNameRealAdaptations(t *testing.T) {
	for _, p := range profile.All {
		if _, err := Parse(p.Adapt); err != nil {
			t.Errorf("%s: %v", p.Name, err)
		}
	}
}

func TestLessonsAreBoundedInTimeAndNumber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, scope, steps := NewMemory(), Scope{Tenant: "t", Thread: "a"}, Set{{Row: AlternateRoles}, {Row: TextOnly}}
		m.Keep(scope, steps)
		time.Sleep(lessonLife - time.Second)
		m.Keep(scope, steps)
		if got := m.Recall(scope); !slices.Equal(got, steps) {
			t.Errorf("recalled %v", got)
		}
		time.Sleep(time.Second)
		if got := m.Recall(scope); len(got) != 0 {
			t.Errorf("after its life, recalled %v", got)
		}
		for i := range maxLessons + 1 {
			m.Keep(Scope{Thread: fmt.Sprint(i)}, Set{{Row: TextOnly}})
		}
		if got := m.Recall(Scope{Thread: "0"}); len(got) != 0 {
			t.Errorf("the oldest of too many is still there: %v", got)
		}
	})
}
