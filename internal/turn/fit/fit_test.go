package fit

import (
	"slices"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

func said(text string) upstream.Item { return upstream.Item{JSON: []byte(testkit.User(text))} }

// compaction returns the item of an automatic compaction, which hides what comes before it.
func compaction(summary string) upstream.Item {
	sealed := seal.Window{Summary: summary, Standing: rawjson.Value("[]"), Kept: rawjson.Value("[]")}
	return upstream.Item{JSON: rawjson.Object{rawjson.Text("type", wire.Compaction), rawjson.Text("encrypted_content", sealed.String())}.Raw()}
}

func summary(text string) upstream.Item { return upstream.Item{JSON: window.SummaryItem(text)} }

func TestCompactionInABranchLeavesItsSiblingsAlone(t *testing.T) {
	var memory Memory
	follow := func(parent Request, input []upstream.Item, want ...upstream.Item) Request {
		t.Helper()
		r := Request{ID: parent.ID.Sibling(), Parent: parent.ID.String(), Context: slices.Concat(parent.Context, input)}
		prompt, err := memory.NewPrompt(r)
		testkit.Must(t, err)
		if !slices.EqualFunc(prompt.Items, want, func(a, b upstream.Item) bool { return slices.Equal(a.JSON, b.JSON) }) {
			t.Errorf("the model reads %s, want %s", prompt.Items, want)
		}
		return r
	}
	// A list of three compactions has spare capacity, which the children must not share.
	root := follow(Request{ID: wire.NewID(wire.Stored)}, []upstream.Item{compaction("1"), compaction("2"), compaction("root")}, summary("root"))

	late := follow(root, []upstream.Item{said("a"), said("b"), compaction("late")}, summary("late"))
	early := follow(root, []upstream.Item{compaction("early"), said("c")}, summary("early"), said("c"))
	follow(root, []upstream.Item{said("d")}, summary("root"), said("d"))

	follow(late, []upstream.Item{said("e")}, summary("late"), said("e"))
	follow(early, []upstream.Item{said("f")}, summary("early"), said("c"), said("f"))
}
