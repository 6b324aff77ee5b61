package repair_test

import (
	"testing"

	"github.com/statefuld/statefuld/internal/repair"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestReferencePage(t *testing.T) {
	page := testkit.NewPage("Repairs")
	page.Text("statefuld mends these faults in an upstream's stream, so that clients get [the stream guarantee](../guarantee.md). The log's " +
		"key `repairs`, the metric `statefuld_repairs_total` and `statefuld doctor` use these names.")
	page.Table("Repair", "The fault", "What statefuld does")
	for _, r := range repair.All {
		page.Row(testkit.Code(r.Name), r.Fault, r.Remedy)
	}
	page.Check(t, "repairs.md")
}
