package contract

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

var update = flag.Bool("update", false, "write the tables into docs/contract.md")

const tablesStart = "<!-- The rest is written by: go test ./upstream/internal/contract -update -->\n"

var fateWords = map[Fate]string{Sent: "sent", Ours: "ours", Taken: "ours", Needless: "needless", Dropped: "**dropped**", Refused: "**refused**"}

var sections = []struct{ title, prefix string }{
	{"Fields", ""}, {"Values of `include`", Include}, {"Tools", Tool}, {"Options of a function or a custom tool", ToolMember}, {"Items", Item},
}

func prefixOf(clause Clause) string {
	for _, section := range sections[1:] {
		if strings.HasPrefix(clause.Name, section.prefix) {
			return section.prefix
		}
	}
	return ""
}

func noteOf(clause Clause) string {
	var takers []string
	for _, p := range profile.All {
		if slices.Contains(p.ChatFields, clause.Name) {
			takers = append(takers, "`"+p.Name+"`")
		}
	}
	if takers == nil {
		return clause.Note
	}
	return strings.TrimSpace(clause.Note + " On Chat, it is sent with the profile " + strings.Join(takers, " or ") + ".")
}

func tables() string {
	var b strings.Builder
	for _, section := range sections {
		fmt.Fprintf(&b, "\n## %s\n\n| Name | Native | Plain | Chat | Messages | Note |\n|---|---|---|---|---|---|\n", section.title)
		for _, clause := range Table {
			if f := clause.Fates; prefixOf(clause) == section.prefix {
				fmt.Fprintf(&b, "| `%s` | %s | %s | %s | %s | %s |\n", strings.TrimPrefix(clause.Name, section.prefix),
					fateWords[f[Native]], fateWords[f[Plain]], fateWords[f[Chat]], fateWords[f[Messages]], noteOf(clause))
			}
		}
	}
	return b.String()
}

func TestTheManualShowsTheTable(t *testing.T) {
	path := testkit.Path(t, "docs", "contract.md")
	page, err := os.ReadFile(path)
	testkit.Must(t, err)
	prose, shown, _ := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), tablesStart)
	if *update {
		testkit.Must(t, os.WriteFile(path, []byte(prose+tablesStart+tables()), 0o600)) //nolint:gosec // The path is the manual's, and no input.
	} else if shown != tables() {
		t.Error("docs/contract.md is out of date; run this test with -update")
	}
}
