package state

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

func itemWithID(id string) Item {
	return Item{JSON: fmt.Appendf(nil, `{"role":"user","content":"x","id":%q}`, id)}
}

func numberedWords(n int) (words []string) {
	for i := range n {
		words = append(words, fmt.Sprint("w", i))
	}
	return words
}

func (r *rig) addItems(conversation string, items ...Item) []Entry {
	r.Helper()
	added, err := r.AddConversationItems(r.Context(), r.tenant, conversation, items)
	testkit.Must(r, err)
	return added
}

func (r *rig) deleteItem(conversation, id string) {
	r.Helper()
	_, err := r.DeleteConversationItem(r.Context(), r.tenant, conversation, id)
	testkit.Must(r, err)
}

func (r *rig) listedIDs(conversation string) (ids []string) {
	r.Helper()
	entries, _, err := r.ConversationPage(r.Context(), r.tenant, conversation, Page{})
	testkit.Must(r, err)
	for _, e := range entries {
		ids = append(ids, e.ID)
	}
	return ids
}

func TestItemKeepsOnlyAnIDThatIsSafe(t *testing.T) {
	r := open(t, "memory", Options{})
	id := r.newConversation()
	first := r.addItems(id, items("a")...)[0].ID
	for given, kept := range map[string]bool{
		"msg_1": true, "a.b-c~": true, "..a": true, ".": false, "..": false, "a/b": false, "a%2Fb": false, "a?b": false,
		"a b": false, "é": false, "a\n": false, strings.Repeat("x", 257): false, first: false, "msg" + id[len("conv"):] + "99": false,
	} {
		listed := r.addItems(id, itemWithID(given))[0].ID
		if (listed == given) != kept || !slices.Contains(r.replica().listedIDs(id), listed) {
			t.Errorf("an item with the id %q was added as %q", given, listed)
		}
		_, err := r.ConversationItem(t.Context(), r.tenant, id, listed)
		testkit.Must(t, err)
	}
}

func TestItemIDIsNeverTakenOver(t *testing.T) {
	r := open(t, "memory", Options{})
	id := r.newConversation()
	second := r.addItems(id, itemWithID("mine"), itemWithID("mine"))[1].ID
	r.deleteItem(id, "mine")
	for _, at := range []*rig{r, r.replica()} {
		third := at.addItems(id, itemWithID("mine"))[0].ID
		_, err := at.DeleteConversationItem(t.Context(), r.tenant, id, "mine")
		r.wantErr(ErrNoItem, err)
		if got := at.listedIDs(id); !slices.Equal(got, []string{second, third}) {
			t.Errorf("it lists %q, want %q and %q", got, second, third)
		}
		at.deleteItem(id, third)
	}
}

func TestDeletedItemsTakeNoRoom(t *testing.T) {
	r := open(t, "memory", Options{MaxConversationSize: 1000})
	id := r.newConversation()
	for range 50 {
		r.deleteItem(id, r.addItems(id, items("x")...)[0].ID)
	}
	_, err := r.AddConversationItems(t.Context(), r.tenant, id, items(strings.Repeat("x", 1000)))
	r.wantErr(ErrTooLarge, err)
}

func TestDeletingWhilePaging(t *testing.T) {
	for _, descending := range []bool{false, true} {
		r := open(t, "memory", Options{})
		id := r.newConversation(numberedWords(maxRecordItems + 5)...)
		r.addItems(id, itemWithID("a"), itemWithID("b"), itemWithID("c"))
		want := r.listedIDs(id)
		var seen []string
		for p, more := (Page{Limit: 2, Descending: descending}), true; more; {
			entries, hasMore, err := r.replica().ConversationPage(t.Context(), r.tenant, id, p)
			testkit.Must(t, err)
			for _, e := range entries {
				r.deleteItem(id, e.ID)
				seen, p.After = append(seen, e.ID), e.ID
			}
			more = hasMore
		}
		if descending {
			slices.Reverse(seen)
		}
		if !slices.Equal(seen, want) {
			t.Errorf("paging gave %d of %d items", len(seen), len(want))
		}
		_, _, err := r.ConversationPage(t.Context(), r.tenant, id, Page{After: "never"})
		r.wantErr(ErrNoItem, err)
	}
}

func TestInputPagesBelongToTheirResponse(t *testing.T) {
	r := open(t, "memory", Options{})
	parent := r.turn(Turn{Parent: r.turn(Turn{}, "a")}, "b")
	child := r.turn(Turn{Parent: parent}, "c")
	for id, want := range map[string]int{parent: 3, child: 5} {
		first, more, err := r.InputPage(t.Context(), r.tenant, id, Page{Limit: 1})
		testkit.Must(t, err)
		rest, _, err := r.InputPage(t.Context(), r.tenant, id, Page{After: first[0].ID})
		if err != nil || !more || 1+len(rest) != want {
			t.Errorf("got 1 item and then %d (%v), want %d in all", len(rest), err, want)
		}
	}
	testkit.Must(t, r.Delete(t.Context(), r.tenant, child))
	_, _, err := r.InputPage(t.Context(), r.tenant, child, Page{})
	r.wantErr(ErrNotFound, err)
}

func TestManyWritersOfOneConversation(t *testing.T) {
	t.Parallel()
	relay := testkit.NewRelay(t, testkit.NewRedis(t).Addr)
	relay.Delay(time.Millisecond)
	r := open(t, relay.URL, Options{})
	id, replicas := r.newConversation(), []*rig{r, r.replica(), r.replica()}
	var writers sync.WaitGroup
	for i, word := range numberedWords(120) {
		writers.Go(func() {
			added, err := replicas[i%3].AddConversationItems(t.Context(), r.tenant, id, items(word, "extra"))
			if err == nil {
				_, err = replicas[(i+1)%3].DeleteConversationItem(t.Context(), r.tenant, id, added[1].ID)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	for _, at := range replicas {
		got := texts(at.begin(Turn{Conversation: id, Keep: KeepNothing}).Context())
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(numberedWords(120)))) {
			t.Errorf("the conversation has %q", got)
		}
		if len(at.conversations.queues) != 0 {
			t.Error("an empty queue is kept")
		}
	}
}

// The time for one operation should be about the same at every size.
func BenchmarkConversation(b *testing.B) {
	for _, size := range []int{300, 30_000} {
		s, err := Open(b.Context(), "memory", Options{})
		testkit.Must(b, err)
		b.Cleanup(func() { _ = s.Close() })
		c, err := s.CreateConversation(b.Context(), "", []byte("{}"), items(numberedWords(size)...))
		testkit.Must(b, err)
		all, _, err := s.ConversationPage(b.Context(), "", c.ID, Page{})
		testkit.Must(b, err)
		b.Run(fmt.Sprint("page/", size), func(b *testing.B) {
			for b.Loop() {
				_, _, err := s.ConversationPage(b.Context(), "", c.ID, Page{After: all[size/2].ID, Limit: 100})
				testkit.Must(b, err)
			}
		})
		b.Run(fmt.Sprint("add and delete/", size), func(b *testing.B) {
			for b.Loop() {
				added, err := s.AddConversationItems(b.Context(), "", c.ID, items("x"))
				testkit.Must(b, err)
				_, err = s.DeleteConversationItem(b.Context(), "", c.ID, added[0].ID)
				testkit.Must(b, err)
			}
		})
	}
}
