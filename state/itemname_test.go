package state

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// add commits a turn with some input, and an output that is named as a turn names it.
func (r *rig) add(turn Turn, input ...Item) string {
	r.Helper()
	d := r.begin(turn)
	output := itemWithID(d.id.Item(wire.Message, len(d.Context())+len(input)))
	testkit.Must(r, d.Commit(r.Context(), Record{Input: input, Output: []Item{output}}))
	d.Close()
	return d.ID()
}

// inputIDs returns the ids in a response's input, as a replica with nothing in its cache lists them.
func (r *rig) inputIDs(response string) (ids []string) {
	r.Helper()
	entries, _, err := r.replica().InputPage(r.Context(), r.tenant, response, Page{})
	testkit.Must(r, err)
	for _, e := range entries {
		if len(e.ID) > 64 || slices.Contains(ids, e.ID) {
			r.Errorf("%q is too long, or is listed twice", e.ID)
		}
		ids = append(ids, e.ID)
	}
	return ids
}

func (r *rig) wantPrefix(list, prefix []string) {
	r.Helper()
	if len(prefix) == 0 || len(list) < len(prefix) || !slices.Equal(list[:len(prefix)], prefix) {
		r.Errorf("got\n%q, want it to start with\n%q", list, prefix)
	}
}

func TestItemKeepsItsIDInEveryDescendant(t *testing.T) {
	r := open(t, "memory", Options{})
	root := r.add(Turn{}, items("a")[0], itemWithID("mine"), itemWithID("mine"), itemWithID("a/b"), items("b")[0].Under("referred"))
	want := r.inputIDs(root)
	if want[1] != "mine" || want[4] != "referred" {
		t.Errorf("it lists %q", want)
	}
	moved := r.add(Turn{Parent: root, Keep: KeepTransient}, itemWithID(want[0]), itemWithID("mine"), items("c")[0])
	testkit.Must(t, r.Delete(t.Context(), r.tenant, root))
	left, right := r.inputIDs(r.add(Turn{Parent: moved})), r.inputIDs(r.add(Turn{Parent: moved}, items("d")...))
	r.wantPrefix(left, want)
	r.wantPrefix(right, left)
}

func TestItemKeepsItsIDWhenARunEnds(t *testing.T) {
	r := open(t, "memory", Options{})
	for _, turn := range []Turn{{Parent: r.add(Turn{})}, {Conversation: r.newConversation("seed")}} {
		d := r.begin(turn)
		_, err := d.Start(t.Context(), exchange("a"), nil)
		testkit.Must(t, err)
		want := r.inputIDs(d.ID())
		testkit.Must(t, d.Commit(t.Context(), exchange("a")))
		r.wantPrefix(r.inputIDs(r.add(Turn{Parent: d.ID()})), want)
		if item, err := r.Item(t.Context(), r.tenant, want[1]); err != nil || texts([]Item{item})[0] != "a" {
			t.Errorf("%s is %s (%v)", want[1], item.JSON, err)
		}
	}
}

func TestItemHasOneIDInAConversationAndItsResponses(t *testing.T) {
	r := open(t, "memory", Options{})
	id := r.newConversation("seed")
	turnAgrees := func(input ...Item) (response string) {
		t.Helper()
		response = r.add(Turn{Conversation: id}, input...)
		r.wantPrefix(r.replica().listedIDs(id), r.inputIDs(response))
		return response
	}
	first := turnAgrees(items("a")[0], itemWithID("mine"), itemWithID("mine"))
	turnAgrees(items("b")...)
	r.deleteItem(id, "mine")
	turnAgrees(itemWithID("mine"))

	given := r.inputIDs(first)[1]
	testkit.Must(t, r.Delete(t.Context(), r.tenant, first))
	_, err := r.Item(t.Context(), r.tenant, given)
	testkit.Must(t, err)
	r.deleteItem(id, given)
	turnAgrees(itemWithID(given))
	_, err = r.Item(t.Context(), r.tenant, given)
	r.wantErr(ErrNoItem, err)
}

func TestLostAdditionLeavesItsIDUnused(t *testing.T) {
	conversation := wire.NewID(wire.Conversation)
	conversation.Node = conversationNode
	lost, l := namedAsAddition(items("a"), conversation), newListing(conversation)
	l.append(namedAsAddition(items("b"), conversation))
	for _, id := range []string{lost[0].GivenID(), conversation.Item(wire.Message, 0)} {
		if _, found := l.locate(id); found {
			t.Errorf("%s names the item that took the lost one's place", id)
		}
	}
}

func TestPositionalIDsStillResolve(t *testing.T) {
	shell := Item{JSON: []byte(`{"type":"shell_call"}`)}
	conversation, response := wire.NewID(wire.Conversation), wire.NewID(wire.Stored)
	conversation.Node = conversationNode
	for owner, list := range map[wire.ID][]Item{
		conversation: {gapFor(""), shell},
		response:     nameItems([]Item{shell, shell}, response.Sibling(), 0),
	} {
		l := newListing(owner)
		l.append(list)
		for id, want := range map[string]int{
			owner.Item("", 0): 0, owner.Item("", 1): 1, owner.Item(wire.ShellCall, 1): 1,
			owner.Item(wire.Message, 1): -1, owner.Item("", 2): -1, "": -1,
		} {
			if got, found := l.locate(id); found != (want >= 0) || found && got != want {
				t.Errorf("%q is at %d (%t), want %d", id, got, found, want)
			}
		}
	}
}

func TestOldItemsAreNamedAfterTheirResponse(t *testing.T) {
	maker, moved := wire.NewID(wire.Stored), wire.NewID(wire.Stored)
	answered := newNode(maker.Node, nil, append(items("a"), itemWithID(maker.Item(wire.Message, 1))), 1)
	unanswered := newNode(moved.Node, answered, []Item{itemWithID(maker.Item(wire.Message, 2))}, 0)
	for n, want := range map[*node]string{answered: maker.Item(wire.Message, 0), unanswered: moved.Item(wire.Message, 2)} {
		if nameOldNode(n, moved.Sibling()); n.items[0].GivenID() != want {
			t.Errorf("got %s, want %s", n.items[0].GivenID(), want)
		}
	}
}

func mixedNames() []Item {
	list := slices.Concat(nameItems(items("a", "b", "c", "d"), wire.NewID(wire.Stored), 7), nameItems(items("e", "f"), wire.NewID(wire.Conversation), 0))
	list[1], list[4] = gapFor("gone"), list[4].Under("chosen")
	list[5] = list[5].Under("another")
	return list
}

func TestNamesAreStoredInRuns(t *testing.T) {
	want := mixedNames()
	entries := withNames(want)
	for i := range want {
		entries[i].Name = nil
	}
	if got, err := takeNames(slices.Clone(entries)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v (%v), want %v", got, err, want)
	}
	names := &entries[len(want)].UpstreamID
	for *names != "" {
		*names = (*names)[:len(*names)-1]
		if _, err := takeNames(slices.Clone(entries)); !errors.Is(err, errDamagedRecord) {
			t.Fatalf("with %d bytes of the names: %v", len(*names), err)
		}
	}
	if size := len(withNames(nameItems(items(numberedWords(100)...), wire.NewID(wire.Stored), 0))[100].UpstreamID); size > 64 {
		t.Errorf("the names of one turn's items take %d bytes", size)
	}
}

func FuzzTakeNames(f *testing.F) {
	f.Add(withNames(mixedNames())[6].UpstreamID)
	f.Fuzz(func(t *testing.T, names string) {
		got, err := takeNames(append(items(strings.Fields("a b c d e f")...), Item{JSON: []byte(namesMark), UpstreamID: names}))
		if err == nil && len(got) != 6 {
			t.Errorf("got %d items", len(got))
		}
	})
}

func TestTurnOnAnOldConversationListsItsIDs(t *testing.T) {
	r := open(t, "memory", Options{})
	id := r.newConversation()
	last := r.turn(Turn{}, "a")
	_, err := r.editConversation(t.Context(), r.tenant, id, newEdit(), func(c *conversationState) ([]numberedRecord, error) {
		c.Last = &lastResponse{last, 2}
		return c.add(items("a", "A"), r.opts.MaxConversationSize) // As in format 1, they have no names.
	})
	testkit.Must(t, err)
	want := r.listedIDs(id)
	if want[1] != "msg"+id[len("conv"):]+"1" {
		t.Errorf("it lists %q", want)
	}
	r.wantPrefix(r.inputIDs(r.add(Turn{Conversation: id})), want)
	r.deleteItem(id, want[0])
	r.wantPrefix(r.replica().listedIDs(id), want[1:])
}
