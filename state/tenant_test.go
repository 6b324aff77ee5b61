package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// as returns the same store, used by another tenant.
func (r *rig) as(tenant string) *rig { return &rig{r.T, r.Store, r.url, tenant} }

// pair returns two tenants that no other test has.
func (r *rig) pair(n int) (from, to *rig) {
	name := fmt.Sprint(r.Name(), n)
	return r.as(name), r.as(name + ":new*")
}

// moveAll moves to a tenant, and wants nothing left.
func (r *rig) moveAll(to *rig) (responses, conversations int64) {
	r.Helper()
	moved, left, err := r.MoveTenant(r.Context(), r.tenant, to.tenant)
	testkit.Must(r, err)
	if !left.IsZero() {
		r.Fatalf("%+v is left", left)
	}
	return moved.Responses, moved.Conversations
}

func (r *rig) wantAmount(responses, conversations int64) {
	r.Helper()
	got, err := r.MeasureTenant(r.Context(), r.tenant)
	if err != nil || got.Responses != responses || got.Conversations != conversations {
		r.Fatalf("%s has %+v (%v), want %d and %d", r.tenant, got, err, responses, conversations)
	}
}

func (r *rig) wantNoKeys() {
	r.Helper()
	testkit.Must(r, r.backend.Keys(r.Context(), tenantPrefix(r.tenant), func(key string) error {
		if strings.Contains(key, ":lease:") {
			return nil
		}
		return errors.New(key + " is left")
	}))
}

// atWrite returns a process that calls do before its nth write, and tells whether it came to that.
func (r *rig) atWrite(n int, do func() error) (process *rig, reached *bool) {
	process, tap := r.tapped()
	process.process, reached = r.process, new(bool)
	tap.beforeChange(func(string, kv.Change) error {
		if n--; n != -1 {
			return nil
		}
		*reached = true
		return do()
	})
	return process, reached
}

func onEachStore(t *testing.T, test func(*rig)) {
	t.Parallel()
	for name, url := range map[string]func(*testing.T) string{
		"file":    func(t *testing.T) string { return filepath.Join(t.TempDir(), "state.db") },
		"redis":   func(t *testing.T) string { return testkit.NewRedis(t).URL },
		"cluster": func(t *testing.T) string { return testkit.NewCluster(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(open(t, url(t), Options{}))
		})
	}
}

var errCut = errors.New("cut short")

func TestTenantMoveCutShortAtEachWrite(t *testing.T) {
	onEachStore(t, func(r *rig) {
		for n := 0; ; n++ {
			from, to := r.pair(n)
			ids, own := fill(from), to.turn(Turn{}, "own")
			log, err := from.followed(ids.Background)
			testkit.Must(r, err)
			mover, reached := from.atWrite(n, func() error { return errCut })
			if _, _, err := mover.MoveTenant(r.Context(), from.tenant, to.tenant); errors.Is(err, errCut) != *reached {
				r.Fatalf("write %d: %v", n, err)
			}
			// What has arrived is in use at once, and the second run must not undo that.
			want := "keep c C"
			if _, err := to.Conversation(r.Context(), to.tenant, ids.Conversation); err == nil {
				to.addItems(ids.Conversation, items("new")...)
				want += " new"
			}
			from.moveAll(to)

			from.wantNoKeys()
			to = to.replica()
			to.wantAmount(7, 1)
			to.wantContext(Turn{Parent: own}, "own OWN")
			to.wantContext(Turn{Parent: ids.Background}, "a A r R b B")
			to.wantContext(Turn{Conversation: ids.Conversation}, want)
			to.wantBegin(ErrNotFound, Turn{Parent: ids.Deleted})
			to.wantLog(ids.Background, log)
			to.wantStatus(ids.Cancelled, Cancelled)
			if !*reached {
				return
			}
		}
	})
}

func TestTenantMoveKeepsWritesMadeMeanwhile(t *testing.T) {
	onEachStore(t, func(r *rig) {
		for n := 0; ; n++ {
			from, to := r.pair(n)
			root, conversation := from.turn(Turn{}, "a"), from.newConversation("x")
			doomed, child := from.turn(Turn{Parent: root}, "d"), from.begin(Turn{Parent: root})
			var added, deleted error
			mover, reached := from.atWrite(n, func() error {
				deleted = r.Delete(r.Context(), from.tenant, doomed)
				_, added = r.AddConversationItems(r.Context(), from.tenant, conversation, items("y"))
				return child.Commit(r.Context(), exchange("b"))
			})
			mover.moveAll(to)
			if !*reached {
				return
			}
			from.wantNoKeys()
			to = to.replica()
			to.wantContext(Turn{Parent: child.ID()}, "a A b B")
			if added == nil {
				to.wantContext(Turn{Conversation: conversation}, "x y")
			}
			if deleted == nil {
				to.wantBegin(ErrNotFound, Turn{Parent: doomed})
			} else {
				to.wantStatus(doomed, Finished)
			}
		}
	})
}

func TestTenantMoveSurvivesChangesInTheTarget(t *testing.T) {
	onEachStore(t, func(r *rig) {
		for n := 0; ; n++ {
			from, to := r.pair(n)
			root := from.turn(Turn{}, "a")
			child := from.begin(Turn{Parent: root})
			from.moveAll(to)
			testkit.Must(r, child.Commit(r.Context(), exchange("b")))
			// Deleting the target's only response drops the records that were copied so far.
			mover, reached := from.atWrite(n, func() error { return r.Delete(r.Context(), to.tenant, root) })
			mover.moveAll(to)
			to.replica().wantContext(Turn{Parent: child.ID()}, "a A b B")
			if !*reached {
				return
			}
		}
	})
}

func TestTwoTenantMovesAtOnce(t *testing.T) {
	r := open(t, "memory", Options{})
	for n := 0; ; n++ {
		from, to := r.pair(n)
		ids := fill(from)
		mover, reached := from.atWrite(n, func() error { from.moveAll(to); return nil })
		mover.moveAll(to)
		to.wantAmount(6, 1)
		to.replica().wantContext(Turn{Parent: ids.Background}, "a A r R b B")
		to.replica().wantContext(Turn{Conversation: ids.Conversation}, "keep c C")
		if !*reached {
			return
		}
	}
}

func TestTenantMoveLeavesWhatIsInUse(t *testing.T) {
	onEachStore(t, func(r *rig) {
		from, to := r.pair(0)
		root, conversation := from.turn(Turn{}, "a"), from.newConversation()
		run, _ := from.start(Turn{Parent: root})
		turn := from.begin(Turn{Conversation: conversation})
		moved, left, err := r.MoveTenant(r.Context(), from.tenant, to.tenant)
		if err != nil || moved.Responses != 1 || left.Responses != 1 || left.Conversations != 1 {
			r.Fatalf("moved %+v and left %+v: %v", moved, left, err)
		}
		for _, d := range []*Draft{run, turn} {
			testkit.Must(r, d.Commit(r.Context(), exchange("b")))
			d.Close()
		}
		if responses, conversations := from.moveAll(to); responses != 2 || conversations != 1 {
			r.Errorf("moved %d and %d", responses, conversations)
		}
		to.wantContext(Turn{Parent: run.ID()}, "a A b B")
		to.wantContext(Turn{Conversation: conversation}, "b B")
	})
}

func TestTenantMoveKeepsTheLaterExpiry(t *testing.T) {
	onEachStore(t, func(r *rig) {
		from, to := r.pair(0)
		root := from.turn(Turn{}, "a")
		id, _ := wire.ParseID(root)
		drafts := []*Draft{from.begin(Turn{Parent: root}), from.begin(Turn{Parent: root}), from.begin(Turn{Parent: root})}
		for i, step := range []struct{ source, want time.Duration }{{2, 2}, {1, 2}, {3, 3}} {
			testkit.Must(r, drafts[i].Commit(r.Context(), exchange("b")))
			testkit.Must(r, r.apply(r.Context(), placeOf(from.tenant, id).key, kv.Change{TTL: step.source * time.Hour}))
			from.moveAll(to)
			if life, _, err := r.backend.Life(r.Context(), placeOf(to.tenant, id).key); err != nil || life.Round(time.Hour) != step.want*time.Hour {
				r.Errorf("move %d left a life of %v (%v)", i, life, err)
			}
		}
	})
}

func TestTenantMoveTakesALargeTreeInPages(t *testing.T) {
	onEachStore(t, func(r *rig) {
		from, to := r.pair(0)
		const turns = 300
		var last string
		for range turns {
			last = from.turn(Turn{Parent: last}, noise(16<<10))
		}
		mover, tap := from.tapped()
		tap.beforeChange(func(_ string, c kv.Change) error {
			if c.Size() > kv.WalkBytes+1<<20 {
				return fmt.Errorf("one write has %d bytes", c.Size())
			}
			return nil
		})
		mover.moveAll(to)
		to.wantAmount(turns, 0)
		if n := len(to.replica().begin(Turn{Parent: last}).Context()); n != 2*turns {
			r.Errorf("the context has %d items", n)
		}
	})
}

func TestTenantMoveOverwritesNoConversation(t *testing.T) {
	from, to := open(t, "memory", Options{}).pair(0)
	conversation := from.newConversation("x")
	c, err := from.readConversation(t.Context(), from.tenant, conversation)
	testkit.Must(t, err)
	other := kv.Change{Set: c.revise(nil, "")}
	testkit.Must(t, to.apply(t.Context(), placeOf(to.tenant, c.id).key, other))
	if _, _, err := from.MoveTenant(t.Context(), from.tenant, to.tenant); err == nil || !strings.Contains(err.Error(), c.key) {
		t.Errorf("got %v", err)
	}
	from.wantContext(Turn{Conversation: conversation}, "x")
}

func TestTenantMoveOfReleasedData(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	redis := testkit.NewRedis(t, "--dir", dir, "--appendonly", "no")
	redis.AwaitLoaded()
	for name, url := range map[string]string{"file.json": filepath.Join(dir, "state.db"), "redis.json": redis.URL} {
		var ids fixtureIDs
		text, err := os.ReadFile(filepath.Join(dir, name))
		testkit.Must(t, errors.Join(err, json.Unmarshal(text, &ids)))
		from := open(t, url, Options{}).as("fixture")
		to := from.as("other")
		from.moveAll(to)
		from.wantNoKeys()
		to.wantContext(Turn{Parent: ids.Background}, "a A r R b B")
		to.moveAll(from)
		checkFixture(from.replica(), readFixtureIDs(t, filepath.Join(dir, name)))
	}
}

func TestTenantMoveThroughSentinel(t *testing.T) {
	t.Parallel()
	from, to := open(t, testkit.NewSentinel(t).URL, Options{}).pair(0)
	fill(from)
	from.moveAll(to)
	to.wantAmount(6, 1)
}

func TestTenantDeletionReachesReplicas(t *testing.T) {
	onEachStore(t, func(r *rig) {
		gone, other := r.pair(0)
		ids, cached := fill(gone), gone.turn(Turn{Keep: KeepTransient}, "t")
		kept := other.turn(Turn{Parent: other.turn(Turn{}, "a"), Keep: KeepTransient}, "t")
		var running context.Context
		deleter := gone
		if r.shared {
			_, running = gone.start(Turn{})
			deleter = gone.replica()
		}
		if deleted, err := deleter.DeleteTenant(r.Context(), gone.tenant); err != nil || deleted.Responses < 6 || deleted.Conversations != 1 {
			r.Fatalf("deleted %+v: %v", deleted, err)
		}
		for _, turn := range []Turn{{Parent: ids.Left}, {Parent: cached}, {Conversation: ids.Conversation}} {
			gone.wantBegin(ErrNotFound, turn)
		}
		if r.shared {
			testkit.Eventually(r, "the run has ended", func() bool { return running.Err() != nil })
		}
		gone.wantAmount(0, 0)
		other.wantContext(Turn{Parent: kept}, "a A t T")
	})
}

func TestTenantDeletionCutShortAtEachWrite(t *testing.T) {
	t.Parallel()
	r := open(t, testkit.NewRedis(t).URL, Options{})
	var chains []func()
	for n, reached := 0, new(true); *reached; n++ {
		gone, _ := r.pair(n)
		fill(gone)
		cached := gone.turn(Turn{Keep: KeepTransient}, "t")
		var deleter *rig
		deleter, reached = gone.atWrite(n, func() error { return errCut })
		_, _ = deleter.DeleteTenant(t.Context(), gone.tenant) // It fails unless the write was one that it can do without.
		chains = append(chains, func() {
			again, _ := gone.tapped()
			_, err := again.DeleteTenant(t.Context(), gone.tenant)
			if _, found := gone.Begin(t.Context(), Turn{Tenant: gone.tenant, Parent: cached}); err != nil || !errors.Is(found, ErrNotFound) {
				t.Errorf("write %d: the deletion gave %v, and the cached chain %v", n, err, found)
			}
		})
	}
	var all sync.WaitGroup // Each waits for the replicas, so they wait together.
	for _, finish := range chains {
		all.Go(finish)
	}
	all.Wait()
	for n := range chains {
		gone, _ := r.pair(n)
		gone.wantNoKeys()
	}
}

func TestTenantMoveTakesRunsWhoseProcessHasEnded(t *testing.T) {
	onEachStore(t, func(r *rig) {
		from, to := r.pair(0)
		abandoned, _ := from.start(Turn{})
		abandoned.Close()
		// This one got no further than its finished head, so its conversation would lack its items.
		ending, _ := from.start(Turn{})
		testkit.Must(r, ending.Commit(r.Context(), exchange("b")))
		ending.Close()
		started := ending.run.started
		from.setValue([2]string{started.key, started.endingField()}, started.stored)

		from.replica().moveAll(to)
		from.wantNoKeys()
		to.wantStatus(abandoned.ID(), Lost)
		to.wantStatus(ending.ID(), Lost)
	})
}

func TestTenantMoveWaitsForALapsedLease(t *testing.T) {
	t.Parallel()
	from, to := open(t, testkit.NewRedis(t).URL, Options{}).pair(0)
	run, _ := from.start(Turn{})
	testkit.Must(t, from.apply(t.Context(), leaseKey(run.run.key, run.id.Node), kv.Change{Drop: true}))
	if moved, left, err := from.replica().MoveTenant(t.Context(), from.tenant, to.tenant); err != nil || !moved.IsZero() || left.Responses != 1 {
		t.Errorf("moved %+v and left %+v: %v", moved, left, err)
	}
	testkit.Must(t, run.Commit(t.Context(), exchange("b")))
}
