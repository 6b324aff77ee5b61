package adapt

import (
	"cmp"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestReferencePage(t *testing.T) {
	page := testkit.NewPage("Adaptations")
	page.Text("When a provider refuses the form of a request, statefuld [rewrites it and asks again](../adaptation.md). It tries these rules " +
		"in this order. The response's `statefuld.adapted`, the log's key `adapted` and the metric `statefuld_adaptations_total` use " +
		"these names.")
	page.Text("The flag applies a rule from the start, for every client. A rule has no flag if it needs the facts in a refusal. A rule that " +
		"needs lowering also turns on `plain` for a native upstream.")
	page.Table("Adaptation", "What it does", "What is lost", "Flag", "Needs lowering")
	ownFlags := map[Rule]string{DropField: "--drop-field NAME", Plain: "--profile plain"}
	for rule := range Rule(len(table)) {
		a := &table[rule]
		if a.does == "" {
			t.Errorf("%s has no description", a.name)
		}
		flag, lowering := ownFlags[rule], ""
		if _, err := Parse([]string{a.name}); err == nil {
			flag = "--adapt " + a.name
		}
		if a.needsLowering {
			lowering = "Yes"
		}
		page.Row(testkit.Code(a.name), a.does, cmp.Or(a.loses, "Nothing"), testkit.Code(flag), lowering)
	}
	page.Check(t, "adaptations.md")
}
