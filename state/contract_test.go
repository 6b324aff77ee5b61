package state

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestMain(m *testing.M) {
	leaseLife = 2 * time.Second
	goleak.VerifyTestMain(m)
}

// A rig is one store under test, and a tenant of its own.
type rig struct {
	*testing.T
	*Store
	url, tenant string
}

func open(t *testing.T, url string, o Options) *rig {
	t.Helper()
	s, err := Open(t.Context(), url, o)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return &rig{t, s, url, t.Name()}
}

// replica returns a second view of the same data, with nothing in its cache.
func (r *rig) replica() *rig {
	if r.shared {
		other := open(r.T, r.url, r.opts)
		other.tenant = r.tenant
		return other
	}
	return &rig{r.T, &Store{opts: r.opts, process: r.process, backend: r.backend, cache: newCache(r.opts.CacheSize)}, r.url, r.tenant}
}

// placeOf returns where a response or a conversation is stored.
func (r *rig) placeOf(id string) place {
	parsed, _ := wire.ParseID(id)
	return placeOf(r.tenant, parsed)
}

func items(texts ...string) (list []Item) {
	for _, text := range texts {
		list = append(list, Item{JSON: []byte(testkit.User(text)), UpstreamID: "up-" + text[:min(len(text), 8)]})
	}
	return list
}

// noise returns text that hardly compresses, for a test that needs to fill a store.
func noise(size int) string {
	b := make([]byte, size)
	rand.Read(b)
	return base64.StdEncoding.EncodeToString(b)[:size]
}

func texts(list []Item) (words []string) {
	for _, item := range list {
		words = append(words, testkit.TextOf(item.JSON.Get("content")))
	}
	return words
}

func exchange(word string) Record {
	return Record{Input: items(word), Output: items(strings.ToUpper(word)), Response: []byte(`{"n":1}`), Settings: []byte(`{"model":"m"}`)}
}

func (r *rig) begin(turn Turn) *Draft {
	r.Helper()
	turn.Tenant = r.tenant
	d, err := r.Begin(r.Context(), turn)
	testkit.Must(r, err)
	r.Cleanup(d.Close)
	return d
}

// turn commits a response whose input is word and whose output is WORD.
func (r *rig) turn(turn Turn, word string) string {
	r.Helper()
	d := r.begin(turn)
	defer d.Close()
	testkit.Must(r, d.Commit(r.Context(), exchange(word)))
	return d.ID()
}

func (r *rig) wantContext(turn Turn, want string) {
	r.Helper()
	turn.Keep = KeepNothing
	d := r.begin(turn)
	if got := d.Context(); !slices.EqualFunc(got, items(strings.Fields(want)...), func(a, b Item) bool {
		return string(a.JSON) == string(b.JSON) && a.UpstreamID == b.UpstreamID
	}) {
		r.Fatalf("the context is %.200q, want %.200q", texts(got), want)
	}
}

func (r *rig) wantErr(want, got error) {
	r.Helper()
	if !errors.Is(got, want) {
		r.Fatalf("got the error %v, want %v", got, want)
	}
}

func (r *rig) wantBegin(want error, turn Turn) {
	r.Helper()
	turn.Tenant = r.tenant
	d, err := r.Begin(r.Context(), turn)
	if err == nil {
		d.Close()
	}
	r.wantErr(want, err)
}

func (r *rig) status(id string) Status {
	r.Helper()
	response, err := r.Get(r.Context(), r.tenant, id)
	testkit.Must(r, err)
	return response.Status
}

func (r *rig) newConversation(words ...string) string {
	r.Helper()
	c, err := r.CreateConversation(r.Context(), r.tenant, []byte(`{}`), items(words...))
	testkit.Must(r, err)
	return c.ID
}

func TestContract(t *testing.T) {
	t.Parallel()
	for name, url := range map[string]func(*testing.T) func(*testing.T) string{
		"memory": func(*testing.T) func(*testing.T) string { return fixed("memory") },
		"file": func(*testing.T) func(*testing.T) string {
			return func(t *testing.T) string { return filepath.Join(t.TempDir(), "new", "state.db") }
		},
		"redis":   func(t *testing.T) func(*testing.T) string { return fixed(testkit.NewRedis(t).URL + "/3") },
		"cluster": func(t *testing.T) func(*testing.T) string { return fixed(testkit.NewCluster(t)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runContract(t, url(t))
		})
	}
}

func TestContractAcrossSentinelFailover(t *testing.T) {
	t.Parallel()
	sentinel := testkit.NewSentinel(t)
	r := open(t, sentinel.URL, Options{})
	id := r.turn(Turn{Parent: r.turn(Turn{}, "a")}, "b")
	t.Run("before", func(t *testing.T) { runContract(t, fixed(sentinel.URL)) })

	sentinel.Failover(t)
	testkit.Eventually(t, "the store finds the new master", func() bool { return r.Ping(t.Context()) == nil })
	r.replica().wantContext(Turn{Parent: r.turn(Turn{Parent: id}, "c")}, "a A b B c C")
	t.Run("after", func(t *testing.T) { runContract(t, fixed(sentinel.URL)) })
}

func fixed(url string) func(*testing.T) string { return func(*testing.T) string { return url } }

func runContract(t *testing.T, url func(*testing.T) string) {
	var running sync.WaitGroup // most of them wait for something to expire
	for name, test := range map[string]func(*rig){
		"branches": testBranches, "long chain": testLongChain, "tenants": testTenants, "classes": testClasses,
		"get and delete": testGetAndDelete, "parent deleted in a turn": testParentDeletedInATurn, "expiry": testExpiry,
		"outgrown tree": testOutgrownTree, "items": testItems, "conversation": testConversation,
		"conversation lock": testConversationLock, "concurrent additions": testConcurrentAdditions,
		"run": testRun, "cancelled run": testCancelledRun, "lost run": testLostRun,
	} {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(open(t, url(t), Options{})) }) })
	}
	running.Wait()
}

func testBranches(r *rig) {
	root := r.turn(Turn{}, "a")
	left, right := r.turn(Turn{Parent: root}, "l"), r.replica().turn(Turn{Parent: root}, "r")
	for _, at := range []*rig{r, r.replica()} {
		at.wantContext(Turn{Parent: left}, "a A l L")
		at.wantContext(Turn{Parent: right}, "a A r R")
		at.wantContext(Turn{Parent: root}, "a A")
	}
	r.wantBegin(ErrNotFound, Turn{Parent: r.begin(Turn{Parent: root}).ID()}) // never committed
}

func testLongChain(r *rig) {
	id, want := "", ""
	for i := range 100 {
		word := fmt.Sprint("w", i, strings.Repeat("x", i%5*10_000))
		id, want = r.turn(Turn{Parent: id}, word), want+" "+word+" "+strings.ToUpper(word)
	}
	cold := r.replica()
	if cold.begin(Turn{Parent: id}).Cached() || !cold.begin(Turn{Parent: id}).Cached() {
		r.Error("only the first load should miss the cache")
	}
	cold.wantContext(Turn{Parent: id}, want)
}

func testTenants(r *rig) {
	ids := []string{r.turn(Turn{}, "a"), r.turn(Turn{Keep: KeepTransient}, "a")}
	conversation := r.newConversation("a")
	r.tenant += "}:{other"
	for _, id := range ids {
		r.wantBegin(ErrNotFound, Turn{Parent: id})
		r.wantErr(ErrNotFound, r.Delete(r.Context(), r.tenant, id))
	}
	r.wantBegin(ErrNotFound, Turn{Conversation: conversation})
}

func testClasses(r *rig) {
	transient := r.turn(Turn{Keep: KeepTransient, Parent: r.turn(Turn{}, "a")}, "b")
	_, err := r.Get(r.Context(), r.tenant, transient)
	r.wantErr(ErrNotFound, err)
	r.replica().wantContext(Turn{Parent: r.turn(Turn{Parent: transient}, "c")}, "a A b B c C")
	if r.shared {
		r.replica().wantContext(Turn{Parent: transient}, "a A b B")
	} else {
		r.replica().wantBegin(ErrNotFound, Turn{Parent: transient})
	}
	r.wantBegin(ErrNotFound, Turn{Parent: r.turn(Turn{Keep: KeepNothing, Parent: transient}, "d")})
}

func testGetAndDelete(r *rig) {
	root := r.turn(Turn{}, "a")
	child, other := r.turn(Turn{Parent: root}, "b"), r.replica()
	got, err := other.Get(r.Context(), r.tenant, child)
	if err != nil || string(got.Response) != `{"n":1}` || string(got.Settings) != `{"model":"m"}` || !slices.Equal(texts(got.Output), []string{"B"}) {
		r.Fatalf("got %+v, %v", got, err)
	}
	testkit.Must(r, other.Delete(r.Context(), r.tenant, root))
	r.wantBegin(ErrNotFound, Turn{Parent: root}) // though it is in this cache
	r.wantErr(ErrNotFound, r.Delete(r.Context(), r.tenant, root))
	other.wantContext(Turn{Parent: child}, "a A b B")

	testkit.Must(r, r.Delete(r.Context(), r.tenant, child))
	id, _ := wire.ParseID(root)
	if left, err := r.get(r.Context(), placeOf(r.tenant, id).key, 0, recordField(id.Node)); err != nil || left[0] != nil {
		r.Errorf("the last response is deleted, and the tree still has %q (%v)", left, err)
	}
}

func testParentDeletedInATurn(r *rig) {
	root := r.turn(Turn{}, "a")
	d := r.begin(Turn{Parent: root})
	testkit.Must(r, r.replica().Delete(r.Context(), r.tenant, root))
	testkit.Must(r, d.Commit(r.Context(), exchange("b")))
	r.replica().wantContext(Turn{Parent: d.ID()}, "a A b B")
	if got, err := r.Get(r.Context(), r.tenant, d.ID()); err != nil || got.Settings == nil {
		r.Errorf("got %+v, %v", got, err)
	}
}

func testExpiry(r *rig) {
	r = &rig{r.T, &Store{opts: r.opts, process: r.process, backend: r.backend, shared: r.shared, cache: newCache(1 << 20)}, r.url, r.tenant}
	r.opts.Retention, r.opts.TransientRetention = 3*time.Second, time.Second
	conversation, transient, root := r.newConversation("c"), r.turn(Turn{Keep: KeepTransient}, "t"), r.turn(Turn{}, "a")
	idle := r.turn(Turn{Parent: root}, "idle")
	for began := time.Now(); time.Since(began) < r.opts.Retention+time.Second/2; time.Sleep(time.Second / 4) {
		r.turn(Turn{Parent: root}, "b")
	}
	r.wantContext(Turn{Parent: idle}, "a A idle IDLE") // a turn on any branch keeps the tree
	r.wantBegin(ErrNotFound, Turn{Parent: transient})
	testkit.Eventually(r, "the tree expires", func() bool {
		_, err := r.Get(r.Context(), r.tenant, idle)
		return errors.Is(err, ErrNotFound)
	})
	r.wantBegin(ErrNotFound, Turn{Parent: root})
	r.wantContext(Turn{Conversation: conversation}, "c")
}

func testOutgrownTree(r *rig) {
	root := r.turn(Turn{}, "a")
	for range treeAllowance>>21 + 1 {
		r.turn(Turn{Parent: root}, strings.Repeat("x", 1<<20))
	}
	id := r.turn(Turn{Parent: root}, "b")
	before, _ := wire.ParseID(root)
	if after, _ := wire.ParseID(id); before.Tree == after.Tree {
		r.Error("the tree was not left")
	}
	r.replica().wantContext(Turn{Parent: id}, "a A b B")
}

func testItems(r *rig) {
	id := r.turn(Turn{Parent: r.turn(Turn{}, "a")}, "b")
	entries, _, err := r.replica().InputPage(r.Context(), r.tenant, id, Page{})
	if err != nil || len(entries) != 3 {
		r.Fatalf("got %s, %v", entries, err)
	}
	for _, entry := range entries {
		if item, err := r.Item(r.Context(), r.tenant, entry.ID); err != nil || string(item.JSON) != string(entry.JSON) {
			r.Errorf("%s is %s (%v), want %s", entry.ID, item.JSON, err, entry.JSON)
		}
	}
	_, err = r.Item(r.Context(), r.tenant, entries[2].ID+"0")
	r.wantErr(ErrNotFound, err)
}

func testConversation(r *rig) {
	id, other := r.newConversation("seed"), r.replica()
	first := r.turn(Turn{Conversation: id}, "a")
	added, err := other.AddConversationItems(r.Context(), r.tenant, id, items("drop", "keep"))
	testkit.Must(r, err)
	second := r.turn(Turn{Conversation: id}, "b")
	if first[:len(first)-wire.NodeLen] != second[:len(first)-wire.NodeLen] {
		r.Error("each turn on a conversation stores its whole context")
	}
	_, err = other.DeleteConversationItem(r.Context(), r.tenant, id, added[0].ID)
	testkit.Must(r, err)
	r.turn(Turn{Conversation: id, Keep: KeepTransient}, "unstored")
	third := r.turn(Turn{Conversation: id}, "c")
	other.wantContext(Turn{Conversation: id}, "seed a A keep b B c C")
	other.wantContext(Turn{Parent: second}, "seed a A drop keep b B")
	if item, err := r.Item(r.Context(), r.tenant, added[1].ID); err != nil || texts([]Item{item})[0] != "keep" {
		r.Errorf("an id changed when another item was deleted: %s, %v", item.JSON, err)
	}
	testkit.Must(r, other.DeleteConversation(r.Context(), r.tenant, id))
	r.wantBegin(ErrNotFound, Turn{Conversation: id})
	other.wantContext(Turn{Parent: third}, "seed a A keep b B c C")
}

func testConversationLock(r *rig) {
	id, other := r.newConversation(), r.replica()
	slow := r.begin(Turn{Conversation: id})
	time.Sleep(leaseLife + leaseLife/4) // it is renewed
	other.wantBegin(ErrLocked, Turn{Conversation: id})

	slow.conversation.lease.release() // as if it had lapsed
	other.turn(Turn{Conversation: id}, "b")
	r.wantErr(ErrLocked, slow.Commit(r.Context(), exchange("a")))
	r.wantBegin(ErrNotFound, Turn{Parent: slow.ID()})
	r.wantContext(Turn{Conversation: id}, "b B")
}

func testConcurrentAdditions(r *rig) {
	id, replicas := r.newConversation(), []*rig{r, r.replica()}
	var adders sync.WaitGroup
	for i := range 12 {
		adders.Go(func() {
			if _, err := replicas[i%2].AddConversationItems(r.Context(), r.tenant, id, items(fmt.Sprint(i))); err != nil {
				r.Error(err)
			}
		})
	}
	adders.Wait()
	got := texts(r.begin(Turn{Conversation: id}).Context())
	if slices.Sort(got); len(got) != 12 || len(slices.Compact(got)) != 12 {
		r.Errorf("the conversation has %q", got)
	}
}

func (r *rig) start(turn Turn) (*Draft, context.Context) {
	d := r.begin(turn)
	running, err := d.Start(r.Context(), exchange("b"), [][]byte{[]byte("0")})
	testkit.Must(r, err)
	return d, running
}

func testRun(r *rig) {
	other := r.replica()
	d, _ := r.start(Turn{Parent: r.turn(Turn{}, "a")})
	other.wantBegin(ErrNotFound, Turn{Parent: d.ID()})
	var seen []string
	end, err := other.Follow(r.Context(), r.tenant, d.ID(), func(entries [][]byte) error {
		for _, entry := range entries { // each entry that arrives makes the run go on
			if seen = append(seen, string(entry)); len(seen) < 20 {
				testkit.Must(r, d.Log(r.Context(), [][]byte{fmt.Append(nil, len(seen))}))
			} else if other.status(d.ID()) == Running {
				return d.Commit(r.Context(), exchange("b"))
			}
		}
		return nil
	})
	testkit.Must(r, err)
	if len(seen) != 20 || seen[19] != "19" || end.Status != Finished {
		r.Errorf("followed %q to the end %q", seen, end.Status)
	}
	testkit.Must(r, other.Cancel(r.Context(), r.tenant, d.ID())) // too late
	other.wantContext(Turn{Parent: d.ID()}, "a A b B")
}

func testCancelledRun(r *rig) {
	conversation := r.newConversation("seed")
	d, running := r.start(Turn{Conversation: conversation})
	testkit.Must(r, r.replica().Cancel(r.Context(), r.tenant, d.ID()))
	r.wantErr(ErrEnded, d.Commit(r.Context(), exchange("b")))
	<-running.Done()
	r.wantErr(ErrEnded, context.Cause(running))
	if r.wantContext(Turn{Conversation: conversation}, "seed"); r.status(d.ID()) != Cancelled {
		r.Errorf("it is %q", r.status(d.ID()))
	}
	r.replica().wantContext(Turn{Parent: r.turn(Turn{Parent: d.ID()}, "c")}, "seed b c C")
}

func testLostRun(r *rig) {
	d, _ := r.start(Turn{})
	d.Close()
	if status := r.replica().status(d.ID()); status != Lost {
		r.Errorf("it is %q", status)
	}
	r.wantBegin(ErrNotFound, Turn{Parent: d.ID()})
}
