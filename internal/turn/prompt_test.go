package turn

import (
	"slices"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
)

func said(text string) wire.Item { return wire.Item{JSON: []byte(testkit.User(text))} }

// compaction returns the item of an automatic compaction, which hides what comes before it.
func compaction(summary string) wire.Item {
	sealed := seal.Window{Summary: summary, Standing: rawjson.Value("[]"), Kept: rawjson.Value("[]")}
	return wire.Item{JSON: rawjson.Object{rawjson.Text("type", wire.Compaction), rawjson.Text("encrypted_content", sealed.String())}.Raw()}
}

func summary(text string) wire.Item { return wire.Item{JSON: window.SummaryItem(text)} }

func TestCompactionInABranchLeavesItsSiblingsAlone(t *testing.T) {
	var memory windowMemory
	follow := func(parent *prompt, input []wire.Item, want ...wire.Item) *prompt {
		t.Helper()
		r := &prompt{id: parent.id.Sibling(), context: slices.Concat(parent.context, input), memory: &memory}
		testkit.Must(t, r.findVisible(parent.id.String()))
		if !slices.EqualFunc(r.visible, want, func(a, b wire.Item) bool { return slices.Equal(a.JSON, b.JSON) }) {
			t.Errorf("the model reads %s, want %s", r.visible, want)
		}
		return r
	}
	// A list of three compactions has spare capacity, which the children must not share.
	root := follow(&prompt{id: wire.NewID(wire.Stored)}, []wire.Item{compaction("1"), compaction("2"), compaction("root")}, summary("root"))

	late := follow(root, []wire.Item{said("a"), said("b"), compaction("late")}, summary("late"))
	early := follow(root, []wire.Item{compaction("early"), said("c")}, summary("early"), said("c"))
	follow(root, []wire.Item{said("d")}, summary("root"), said("d"))

	follow(late, []wire.Item{said("e")}, summary("late"), said("e"))
	follow(early, []wire.Item{said("f")}, summary("early"), said("c"), said("f"))
}
