package state

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// An interposer lets a test act between one replica's calls to a real back end.
type interposer struct {
	kv.Backend
	beforeWalk func()       // runs once
	afterWrite func() error // runs once, and replaces the reply
	walked     int          // records
	noJournal  *place       // write this conversation as the release did that kept none
}

func (r *rig) interposed() (*rig, *interposer) {
	other := r.replica()
	between := &interposer{Backend: other.backend}
	other.backend = between
	return other, between
}

func (b *interposer) Walk(ctx context.Context, key, node string, limit int) ([][]byte, error) {
	if hook := b.beforeWalk; hook != nil {
		b.beforeWalk = nil
		hook()
	}
	records, err := b.Backend.Walk(ctx, key, node, limit)
	b.walked += len(records)
	return records, err
}

func (b *interposer) Apply(ctx context.Context, key string, c kv.Change) error {
	head := slices.IndexFunc(c.Set, func(p kv.Pair) bool { return p.Field == conversationField })
	if head < 0 {
		return b.Backend.Apply(ctx, key, c)
	}
	if b.noJournal != nil {
		var h conversationHead
		if err := b.noJournal.decodeHead(conversationField, c.Set[head].Value, &h); err != nil {
			return err
		}
		h.Journaled = ""
		c.Set[head].Value = b.noJournal.encodeConversation(h)
		c.Set = slices.DeleteFunc(c.Set, func(p kv.Pair) bool { return strings.HasPrefix(p.Field, journalPrefix) })
	}
	err := b.Backend.Apply(ctx, key, c)
	if hook := b.afterWrite; hook != nil && err == nil {
		b.afterWrite = nil
		return hook()
	}
	return err
}

func TestConversationAfterALostWrite(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t)
	r := open(t, redis.URL, Options{})
	id, other := r.newConversation("first"), r.replica()
	crashBack := redis.Checkpoint()
	r.turn(Turn{Conversation: id}, "lost")
	r.wantContext(Turn{Conversation: id}, "first lost LOST")
	crashBack()
	testkit.Eventually(t, "the store is back", func() bool { return r.Ping(t.Context()) == nil && other.Ping(t.Context()) == nil })

	other.turn(Turn{Conversation: id}, "kept")
	other.addItems(id, items("more")...)
	r.wantContext(Turn{Conversation: id}, "first kept KEPT more")
	r.wantContext(Turn{Parent: r.turn(Turn{Conversation: id}, "c")}, "first kept KEPT more c C")
}

func TestItemDeletedAsATurnLoads(t *testing.T) {
	for keep, name := range map[Keep]string{KeepStored: "stored", KeepNothing: "unstored"} {
		t.Run(name, func(t *testing.T) {
			r := open(t, "memory", Options{})
			id := r.newConversation()
			r.turn(Turn{Conversation: id}, "old")
			cold, between := r.interposed()
			between.beforeWalk = func() {
				r.addItems(id, items("added")...)
				r.deleteItem(id, r.listedIDs(id)[0])
			}
			d := cold.begin(Turn{Conversation: id, Keep: keep})
			if got := texts(d.Context()); !slices.Equal(got, []string{"OLD", "added"}) {
				t.Errorf("the context is %q", got)
			}
			if keep == KeepStored {
				testkit.Must(t, d.Commit(t.Context(), exchange("b")))
				r.wantContext(Turn{Parent: d.ID()}, "OLD added b B")
			}
		})
	}
}

func TestEditWhoseReplyIsLostIsMadeOnce(t *testing.T) {
	// A client that repeats the write by itself sees a conflict with its first try.
	for name, reply := range map[string]error{"repeated": &kv.Conflict{Field: conversationField}, "cut": io.EOF} {
		t.Run(name, func(t *testing.T) {
			r := open(t, "memory", Options{})
			id := r.newConversation()
			unlucky, between := r.interposed()
			released, old := r.interposed()
			old.noJournal = new(r.placeOf(id))
			loseReply := func(word string) {
				between.afterWrite = func() error {
					released.addItems(id, items(word)...)
					_, err := released.UpdateConversation(t.Context(), r.tenant, id, []byte(`{"k":"`+word+`"}`))
					testkit.Must(t, err)
					return reply
				}
			}
			d := unlucky.begin(Turn{Conversation: id})
			loseReply("1")
			testkit.Must(t, d.Commit(t.Context(), exchange("a")))
			testkit.Must(t, d.addToConversation(t.Context(), d.grow(d.id.Node, exchange("a")), exchange("a")))
			loseReply("2")
			added := unlucky.addItems(id, items("b", "c")...)
			loseReply("3")
			unlucky.deleteItem(id, added[0].ID)
			loseReply("4")
			_, err := unlucky.UpdateConversation(t.Context(), r.tenant, id, []byte(`{"k":"earlier"}`))
			testkit.Must(t, err)

			unlucky.wantContext(Turn{Conversation: id}, "a A 1 c 2 3 4")
			if c, err := r.Conversation(t.Context(), r.tenant, id); err != nil || string(c.Metadata) != `{"k":"4"}` {
				t.Errorf("got %s, %v", c, err)
			}
		})
	}
}

func TestViewReadsOnlyWhatChanged(t *testing.T) {
	r := open(t, "memory", Options{})
	id := r.newConversation(numberedWords(10 * maxRecordItems)...)
	follower, between := r.interposed()
	ids := follower.listedIDs(id)
	between.walked = 0
	follower.addItems(id, items("own")...)
	follower.deleteItem(id, ids[0])
	r.addItems(id, items("new")...)
	r.deleteItem(id, ids[500])
	if !slices.Equal(follower.listedIDs(id), r.replica().listedIDs(id)) || between.walked != 2 {
		t.Errorf("the follower read %d records, and lists %d items", between.walked, len(follower.listedIDs(id)))
	}
}

func TestViewFollowsAWriterThatKeepsNoJournal(t *testing.T) {
	r := open(t, "memory", Options{})
	id := r.newConversation("a", "b", "c")
	released, between := r.interposed()
	between.noJournal = new(r.placeOf(id))
	ids := r.listedIDs(id)
	released.deleteItem(id, ids[0])
	r.wantContext(Turn{Conversation: id}, "b c")
	released.addItems(id, items("d")...)
	r.deleteItem(id, ids[1])
	r.wantContext(Turn{Conversation: id}, "c d")
}

func TestConversationLargerThanTheCache(t *testing.T) {
	r := open(t, "memory", Options{CacheSize: 100})
	id := r.newConversation("a")
	r.turn(Turn{Conversation: id}, "b")
	r.wantContext(Turn{Conversation: id}, "a b B")
	if r.begin(Turn{Conversation: id}).Cached() {
		t.Error("it was held outside the cache's limit")
	}
}

func TestConversationWithAHole(t *testing.T) {
	r := open(t, "memory", Options{})
	id := r.newConversation("a")
	r.addItems(id, items("b")...)
	c, err := r.readConversation(t.Context(), r.tenant, id)
	testkit.Must(t, err)
	testkit.Must(t, r.apply(t.Context(), c.key, kv.Change{Delete: []string{recordField(numberedNode(1))}}))
	r.replica().wantBegin(ErrNotFound, Turn{Conversation: id})
}

func TestItemIsDeletedFromAFullRedis(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t)
	r := open(t, redis.URL, Options{})
	id := r.newConversation("a", "b")
	alike := r.newConversation(slices.Repeat([]string{"a"}, 50)...) // With a gap, this record compresses less well.
	redis.CLI("config", "set", "maxmemory", "1")
	r.deleteItem(id, r.listedIDs(id)[0])
	r.deleteItem(alike, r.listedIDs(alike)[25])
	r.replica().wantContext(Turn{Conversation: id}, "b")
	r.replica().wantContext(Turn{Conversation: alike}, strings.Repeat("a ", 49))
}
