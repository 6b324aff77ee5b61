package state

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// metered is a back end that counts the bytes that it is asked to write.
type metered struct {
	kv.Backend
	written atomic.Int64
	late    atomic.Bool // a change is made, but its reply does not come in time
	away    atomic.Bool // a change is not made
}

func (b *metered) Apply(ctx context.Context, key string, c kv.Change) error {
	if b.away.Load() {
		return context.DeadlineExceeded
	}
	err := b.Backend.Apply(ctx, key, c)
	if err == nil {
		b.written.Add(c.Size())
	}
	if b.late.Load() {
		return context.DeadlineExceeded
	}
	return err
}

// openMetered returns a store in memory that passes for one which replicas share.
func openMetered(t *testing.T) (*rig, *metered) {
	r := open(t, "memory", Options{}).replica()
	backend := &metered{Backend: r.backend}
	r.backend, r.shared = backend, true
	return r, backend
}

// cold returns a view of a metered store with nothing in its cache.
func (r *rig) cold() *rig {
	return &rig{r.T, &Store{opts: r.opts, backend: r.backend, shared: true, cache: newCache(r.opts.CacheSize)}, r.url, r.tenant}
}

func TestChildrenOfALargeParentShareItsCopy(t *testing.T) {
	const children, childSize = 300, 128 << 10
	document, question := noise(1<<19), noise(childSize/2)
	for _, keep := range []Keep{KeepStored, KeepTransient} {
		r, backend := openMetered(t)
		root := r.turn(Turn{}, document)
		var ids []string
		for range children {
			ids = append(ids, r.turn(Turn{Keep: keep, Parent: root}, question))
		}
		// Follow-ups in a tree that is full must share a copy too.
		for _, id := range ids[:50] {
			ids = append(ids, r.turn(Turn{Keep: keep, Parent: id}, "more"))
		}
		if written := backend.written.Load(); written > 3*children*childSize/2 {
			t.Errorf("%d MiB were written for %d MiB of items", written>>20, children*childSize>>20)
		}
		asked := strings.Join([]string{document, strings.ToUpper(document), question, strings.ToUpper(question)}, " ")
		r.cold().wantContext(Turn{Parent: ids[children-1]}, asked)
		r.cold().wantContext(Turn{Parent: ids[len(ids)-1]}, asked+" more MORE")
	}
}

func TestAMovedResponseHasItsOwnSettings(t *testing.T) {
	r, _ := openMetered(t)
	root, filler := r.turn(Turn{}, "a"), noise(treeAllowance/2+1000)
	r.turn(Turn{Parent: root}, filler)
	first, second := r.turn(Turn{Parent: root}, "b"), r.turn(Turn{Parent: root}, "c")
	testkit.Must(t, r.Delete(t.Context(), r.tenant, first))
	testkit.Must(t, r.Delete(t.Context(), r.tenant, second)) // This drops the successor.
	got, err := r.cold().Get(t.Context(), r.tenant, r.turn(Turn{Parent: root}, "d"))
	if err != nil || string(got.Settings) != `{"model":"m"}` || !slices.Equal(texts(got.Output), []string{"D"}) {
		t.Errorf("got %+v (%v)", got, err)
	}
}

func TestAParentInUseDoesNotExpire(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t)
	r := open(t, redis.URL, Options{})
	root := r.turn(Turn{}, "a")
	id, _ := wire.ParseID(root)
	key := placeOf(r.tenant, id).key
	for _, keep := range []Keep{KeepTransient, KeepNothing, KeepStored} {
		redis.CLI("hset", key, sizeField, fmt.Sprint(2*treeAllowance))
		redis.CLI("expire", key, "100")
		r.turn(Turn{Keep: keep, Parent: root}, "b")
		if life, _ := strconv.Atoi(strings.TrimSpace(redis.CLI("ttl", key))); life <= 100 {
			t.Errorf("after a child with keep %d, the parent has %d seconds left", keep, life)
		}
	}
}

func TestOnlyWhatIsMissingIsWrittenAfterAFault(t *testing.T) {
	large := noise(100_000)
	for name, fault := range map[string]func(*metered) *atomic.Bool{
		"late": func(b *metered) *atomic.Bool { return &b.late }, "away": func(b *metered) *atomic.Bool { return &b.away },
	} {
		r, backend := openMetered(t)
		id := r.turn(Turn{Keep: KeepTransient}, large)
		before := backend.written.Load()
		fault(backend).Store(true)
		for _, word := range []string{"b", "c"} {
			id = r.turn(Turn{Keep: KeepTransient, Parent: id}, word)
		}
		fault(backend).Store(false)
		testkit.Must(t, r.Ping(t.Context()))
		id = r.turn(Turn{Keep: KeepTransient, Parent: id}, "d")
		if written := backend.written.Load() - before; written > 10_000 {
			t.Errorf("%s: three small turns wrote %d bytes", name, written)
		}
		r.cold().wantContext(Turn{Parent: id}, large+" "+strings.ToUpper(large)+" b B c C d D")
	}
}

func TestTurnsThatNeedNoStoreDoNotWaitForIt(t *testing.T) {
	r, backend := openMetered(t)
	id := r.turn(Turn{Keep: KeepTransient}, "a")
	r.noteFailure(context.DeadlineExceeded)
	before := backend.written.Load()
	r.wantContext(Turn{Parent: r.turn(Turn{Keep: KeepTransient, Parent: id}, "b")}, "a A b B")
	if backend.written.Load() != before {
		t.Error("a turn called a store that is known to be failing")
	}
}

func TestAReferredItemDoesNotNeedItsContextAgain(t *testing.T) {
	r := open(t, "memory", Options{})
	id, _ := wire.ParseID(r.turn(Turn{}, "a"))
	itemID := id.Item(wire.Message, 1)
	for range 2 {
		item, err := r.Item(t.Context(), r.tenant, itemID)
		if err != nil || texts([]Item{item})[0] != "A" {
			t.Fatalf("got %s (%v)", item.JSON, err)
		}
		r.cache.drop(placeOf(r.tenant, id).key)
	}
	_, _ = r.Item(t.Context(), r.tenant, itemID)
	if n, _ := r.cache.get(placeOf(r.tenant, id).key, id.Node); n != nil {
		t.Error("the context was loaded again")
	}
	testkit.Must(t, r.Delete(t.Context(), r.tenant, id.String()))
	_, err := r.Item(t.Context(), r.tenant, itemID)
	r.wantErr(ErrNotFound, err)
}
