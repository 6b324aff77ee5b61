package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// openUnswept leaves it to the test when format 1 is migrated.
func openUnswept(t *testing.T, url string) *rig { return open(t, url, Options{NoMigrationSweep: true}) }

func newUnswept(t *testing.T) (*rig, oldReplica) {
	t.Parallel()
	r := openUnswept(t, testkit.NewRedis(t).URL)
	return r, oldReplica{r}
}

// atEachMigrationWrite runs a test once for each write that migrating an oldData takes. migrate calls its
// argument before that write. The tests run together, since each may wait to take over from another process.
func atEachMigrationWrite(r *rig, test func(r *rig, d oldData, migrate func(meanwhile func() error) error)) {
	counter, tap := r.tapped()
	writes := 0
	tap.beforeChange(func(string, kv.Change) error { writes++; return nil })
	oldReplica{r}.fill()
	counter.migrateAll()

	var all sync.WaitGroup
	atOnce := make(chan struct{}, 8)
	for n := range writes {
		all.Go(func() {
			atOnce <- struct{}{}
			defer func() { <-atOnce }()
			r.Run(fmt.Sprint(n), func(t *testing.T) {
				r, _ := (&rig{t, r.Store, r.url, t.Name()}).tapped()
				test(r, oldReplica{r}.fill(), func(meanwhile func() error) error {
					migrator, _ := r.atWrite(n, meanwhile)
					return migrator.migrateTenants(t.Context(), r.tenant)
				})
			})
		})
	}
	all.Wait()
}

// cutShort stands for the end of a process.
func cutShort() error { return errCut }

func TestMigrationCutShortAtEachWrite(t *testing.T) {
	t.Parallel()
	for name, url := range map[string]func(*testing.T) string{
		"redis":   func(t *testing.T) string { return testkit.NewRedis(t).URL },
		"cluster": func(t *testing.T) string { return testkit.NewCluster(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			atEachMigrationWrite(openUnswept(t, url(t)), func(r *rig, d oldData, migrate func(func() error) error) {
				if err := migrate(cutShort); err != nil {
					r.wantErr(errCut, err)
				}
				r.wantOldData(d)
				r.migrateAll()
				r.wantAmount(4, 1)
				for key, want := range map[string]time.Duration{
					placeOf(r.tenant, d.last).key: oldLife, placeOf(r.tenant, d.conversation).key: 0,
					logKey(placeOf(r.tenant, d.root).key, d.background.Node): time.Hour,
				} {
					if life, exists, err := r.life(r.Context(), key); !exists || life.Round(time.Hour) != want || (life == 0) != (want == 0) {
						r.Errorf("%s has a life of %v (%v), want %v", key, life, err, want)
					}
				}
			})
		})
	}
}

func TestWhatIsDeletedDuringAMigrationStaysDeleted(t *testing.T) {
	t.Parallel()
	deleteSome := func(r *rig, d oldData) {
		for _, id := range []wire.ID{d.child, d.background, d.last} {
			testkit.Must(r, r.Delete(r.Context(), r.tenant, id.String()))
		}
		testkit.Must(r, r.DeleteConversation(r.Context(), r.tenant, d.conversation.String()))
	}
	for name, after := range map[string]error{"cut short": errCut, "late": nil} {
		t.Run(name, func(t *testing.T) {
			r, _ := newUnswept(t)
			atEachMigrationWrite(r, func(r *rig, d oldData, migrate func(func() error) error) {
				once := sync.OnceFunc(func() { deleteSome(r, d) })
				if err := migrate(func() error { once(); return after }); err != nil {
					r.wantErr(errCut, err)
				}
				once()
				r.migrateAll()
				r.wantAmount(1, 0)
				r.wantBegin(ErrNotFound, Turn{Parent: d.child.String()})
				r.wantContext(Turn{Parent: d.root.String()}, "a A")
			})
		})
	}
}

func TestTenantThatIsDeletedDuringAMigrationStaysDeleted(t *testing.T) {
	r, _ := newUnswept(t)
	atEachMigrationWrite(r, func(r *rig, d oldData, migrate func(func() error) error) {
		drop := sync.OnceValue(func() error { _, err := r.dropKeys(r.Context(), r.tenant); return err })
		testkit.Must(r, errors.Join(migrate(drop), drop()))
		r.wantAmount(0, 0)
		r.wantBegin(ErrNotFound, Turn{Parent: d.child.String()})
		r.wantBegin(ErrNotFound, Turn{Conversation: d.conversation.String()})
		r.wantNoFormat1()
	})
}

func TestMigrationKeepsWhatAnOldReplicaDoesMeanwhile(t *testing.T) {
	r, _ := newUnswept(t)
	atEachMigrationWrite(r, func(r *rig, d oldData, migrate func(func() error) error) {
		old, responses, conversation := oldReplica{r}, int64(5), "c C"
		var late wire.ID
		work := sync.OnceValue(func() error {
			late = old.respond(d.root, "l", "", oldRecord(d.root.Node, "", 0, "a", "A")) // as if it had missed the parent
			if old.remove(d.child) {
				responses--
			}
			if old.add(d.conversation) {
				conversation += " x y"
			}
			return nil
		})
		testkit.Must(r, errors.Join(migrate(work), work()))
		r.wantContext(Turn{Parent: late.String()}, "a A l L")
		r.wantContext(Turn{Conversation: d.conversation.String()}, conversation)
		r.migrateAll()
		r.wantAmount(responses, 1)
	})
}

// Redis forgets the last few writes, and the migration goes on without having noticed.
func TestMigrationThroughLostWrites(t *testing.T) {
	t.Parallel()
	synctest.Test(t, testLostWrites)
}

func testLostWrites(t *testing.T) {
	r := open(t, "memory", Options{})
	for n, reached := 0, true; reached; n++ {
		for lost := 1; lost <= min(n, 8); lost++ {
			process, tap := r.tapped()
			process.shared, tap.Backend = true, kv.NewMemory(1<<20)
			type write struct {
				key string
				kv.Change
			}
			var writes []write
			crashAt := -1
			tap.beforeChange(func(key string, c kv.Change) error {
				if len(writes) == crashAt {
					crashAt, tap.Backend = -1, kv.NewMemory(1<<20)
					for _, w := range writes[:len(writes)-lost] {
						_ = tap.Backend.Apply(t.Context(), w.key, w.Change) // One that was refused is refused again.
					}
				}
				writes = append(writes, write{key, c})
				return nil
			})
			d := oldReplica{process}.fill()
			crashAt = len(writes) + n
			testkit.Must(t, process.migrateTenants(t.Context(), r.tenant))
			reached, crashAt = crashAt == -1, -1
			testkit.Must(t, process.migrateTenants(t.Context(), r.tenant)) // The release itself may have been lost.
			process.wantOldResponses(d)                                    // A log, which lasts only for an hour, can be lost in this way.
			process.wantAmount(4, 1)
		}
	}
}

func TestMigrationCountsRepeatedWritesOnce(t *testing.T) {
	r, old := newUnswept(t)
	d := old.fill()
	process, _ := r.tapped()
	process.backend = repeating{r.backend}
	process.migrateAll()
	r.wantAmount(4, 1)
	r.wantOldData(d)
}

func TestReplicasMigrateALargeTreeAtOnce(t *testing.T) {
	t.Parallel()
	r := openUnswept(t, testkit.NewSentinel(t).URL)
	const turns = 300
	var last wire.ID
	for range turns {
		last = oldReplica{r}.respond(last, strings.Repeat("x", 500), "")
	}
	var replicas sync.WaitGroup
	for range 4 {
		replica, _ := r.tapped()
		replicas.Go(func() {
			if entries, _, err := replica.InputPage(t.Context(), r.tenant, last.String(), Page{}); err != nil || len(entries) != 2*turns-1 {
				t.Errorf("got %d items, %v", len(entries), err)
			}
		})
	}
	replicas.Wait()
	r.wantNoFormat1()
	if got, err := r.MeasureTenant(t.Context(), r.tenant); got != (TenantAmount{Responses: turns, Bytes: 100 * turns}) {
		t.Errorf("the tenant has %+v (%v)", got, err)
	}
}

func TestMigratedConversationKeepsItsLastResponse(t *testing.T) {
	r, old := newUnswept(t)
	d := old.fill()
	next := r.turn(Turn{Conversation: d.conversation.String()}, "n")
	r.wantContext(Turn{Parent: next}, "c C n N")
	if got, err := r.Get(t.Context(), r.tenant, d.last.String()); err != nil || len(got.Output) != 1 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestRunOfAnOldReplica(t *testing.T) {
	r, old := newUnswept(t)
	root := old.respond(wire.ID{}, "a", "")
	id, release := old.startRun(root)
	got, err := r.Get(t.Context(), r.tenant, id.String())
	if err != nil || got.Status != Running || string(got.Settings) != oldSettings {
		t.Fatalf("got %+v, %v", got, err)
	}
	r.wantContext(Turn{Parent: root.String()}, "a A")

	finish := kv.Change{If: []kv.Guard{kv.Present(headPrefix + id.Node)}, Set: []kv.Pair{oldHead(id, `,"logged":true`)}}
	var seen []string
	end := sync.OnceFunc(func() { old.write(old.key(id), finish); release() })
	got, err = r.Follow(t.Context(), r.tenant, id.String(), func(entries [][]byte) error {
		end()
		seen = append(seen, string(bytes.Join(entries, nil)))
		return nil
	})
	if err != nil || got.Status != Finished || strings.Join(seen, "") != "xyz" {
		t.Fatalf("got %+v and %q, %v", got, seen, err)
	}
	r.wantAmount(2, 0)
	r.wantNoFormat1()
}

func TestEndingTheRunOfAnOldReplica(t *testing.T) {
	r, old := newUnswept(t)
	for _, deletes := range []bool{false, true} {
		id, release := old.startRun(wire.ID{})
		var owner sync.WaitGroup
		owner.Go(func() {
			defer release()
			testkit.Eventually(t, "the owner sees that it is cancelled", func() bool {
				values, err := r.get(t.Context(), old.key(id), 0, headPrefix+id.Node)
				return err == nil && bytes.Contains(values[0], []byte(Cancelled))
			})
		})
		if deletes {
			testkit.Must(t, r.Delete(t.Context(), r.tenant, id.String()))
		} else {
			testkit.Must(t, r.Cancel(t.Context(), r.tenant, id.String()))
			r.wantStatus(id.String(), Cancelled)
		}
		owner.Wait()
		r.wantAmount(1, 0)
		r.wantNoFormat1()
	}
}

func TestRunOfAnOldReplicaWhoseLeaseHasLapsed(t *testing.T) {
	r, old := newUnswept(t)
	id, lapse := old.startRun(wire.ID{})
	lapse()
	afterOutage, _ := r.tapped()
	afterOutage.noteFailure(errCut)
	afterOutage.wantStatus(id.String(), Running)

	// This one had finished, but is not known to be in its conversation.
	ending := old.respond(wire.ID{}, "e", `,"logged":true`)
	old.write(old.key(ending), kv.Change{Set: []kv.Pair{{Field: endingPrefix + ending.Node, Value: oldHead(ending, `,"status":"running"`).Value}}})
	r.wantStatus(id.String(), Lost)
	r.wantStatus(ending.String(), Lost)
	if mark, err := r.get(t.Context(), leaseKey(old.key(id), id.Node), 0, deletedField); err != nil || mark[0] == nil {
		t.Errorf("its owner could restore it (%v)", err)
	}
}

func TestConversationThatAnOldReplicaHasLocked(t *testing.T) {
	r, old := newUnswept(t)
	id, _ := old.converse()
	unlock := old.hold(lockKey(old.key(id)))
	testkit.Must(t, r.migrateTenants(t.Context(), r.tenant))
	r.wantBegin(ErrLocked, Turn{Conversation: id.String()})
	r.wantAmount(1, 1)

	var turn sync.WaitGroup
	turn.Go(func() {
		time.Sleep(50 * time.Millisecond)
		old.add(id)
		unlock()
	})
	defer turn.Wait()
	r.wantContext(Turn{Conversation: id.String()}, "c C x y")
}

func TestFullRedisServesFormat1(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t)
	r := openUnswept(t, redis.URL)
	d := oldReplica{r}.fill()
	redis.CLI("config", "set", "maxmemory", "1")
	r.wantErr(kv.ErrFull, r.Ping(t.Context()))
	if tally, err := r.sweepFormat1(t.Context(), nil); err == nil || tally.migrated > 0 {
		t.Errorf("the sweep went on: %+v, %v", tally, err)
	}
	r.wantOldData(d)
	r.wantNoFormat1()
}

func TestSweepTakesOverOnlyAMigrationThatStandsStill(t *testing.T) {
	r, old := newUnswept(t)
	other := r.newMigration(r.tenant, old.respond(wire.ID{}, "a", ""))
	var tally sweepTally
	for i, want := range []int{0, 0, 1} {
		if want == 0 {
			testkit.Must(t, other.source.write(t.Context(), kv.Change{}))
		}
		var err error
		if tally, err = r.sweepFormat1(t.Context(), tally.fences); err != nil || tally.migrated != want || tally.inUse != 1-want {
			t.Errorf("sweep %d: %+v, %v", i, tally, err)
		}
	}
}

// A lockedLog can be read while a store writes to it.
type lockedLog struct {
	text atomic.Pointer[string]
}

func (l *lockedLog) Write(p []byte) (int, error) {
	l.text.Store(new(*l.text.Load() + string(p))) // The handler writes one line at a time.
	return len(p), nil
}

func TestSweepsFindWhatIsWrittenLater(t *testing.T) {
	t.Parallel()
	var log lockedLog
	log.text.Store(new(""))
	r := open(t, testkit.NewRedis(t).URL, Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	old := oldReplica{r}
	time.Sleep(100 * time.Millisecond) // The first sweep finds nothing.
	d := old.fill()
	old.write(old.key(wire.NewID(wire.Stored)), kv.Change{Set: []kv.Pair{oldRecord(d.root.Node, "", 0, "headless")}})
	old.write(old.key(d.root), kv.Change{Set: []kv.Pair{textPair(recordField(conversationNode), "damaged")}})
	testkit.Eventually(t, "all is migrated", func() bool {
		return r.findFormat1() == nil && strings.Contains(*log.text.Load(), "still_in_use=0")
	})
	if text := *log.text.Load(); strings.Contains(text, d.root.Tree) || !strings.Contains(text, "damaged") {
		t.Errorf("the log is %s", text)
	}
	r.wantOldData(d)
}

func TestTenantCommandsSeeFormat1(t *testing.T) {
	r, _ := newUnswept(t)
	from, to := r.pair(0)
	d := oldReplica{from}.fill()
	if got, err := r.MeasureTenant(t.Context(), from.tenant); got != (TenantAmount{Responses: 4, Conversations: 1, Bytes: 409}) {
		t.Errorf("the tenant has %+v (%v)", got, err)
	}
	_, release := oldReplica{from}.startRun(wire.ID{})
	if moved, left, err := r.MoveTenant(t.Context(), from.tenant, to.tenant); err != nil || moved.Responses != 4 || left.Responses != 1 {
		t.Fatalf("moved %+v and left %+v: %v", moved, left, err)
	}
	to.wantOldData(d)
	if deleted, err := r.DeleteTenant(t.Context(), from.tenant); err != nil || deleted.Responses != 1 {
		t.Fatalf("deleted %+v: %v", deleted, err)
	}
	release()
	from.wantNoFormat1()
	from.wantNoKeys()
}

func TestMoveThatAnOldReleaseCutShortCanBeFinished(t *testing.T) {
	r, _ := newUnswept(t)
	from, to := r.pair(0)
	old := oldReplica{from}
	d := old.fill()
	old.write(old.key(d.child), renaming([]kv.Pair{oldHead(d.child, "")}, claimPrefix))
	head, err := r.get(t.Context(), old.key(d.conversation), 0, conversationField)
	testkit.Must(t, err)
	old.write(old.key(d.conversation), renaming([]kv.Pair{{Field: conversationField, Value: head[0]}}, claimPrefix))
	from.moveAll(to)
	to.wantOldData(d)
	to.wantAmount(4, 1)
}

func TestTurnsDoNotLookForFormat1(t *testing.T) {
	r, _ := newUnswept(t)
	process, _ := r.tapped()
	process.backend = blindToFormat1{r.backend}
	process.turn(Turn{Parent: process.turn(Turn{}, "a")}, "b")
	process.turn(Turn{Conversation: process.newConversation("x")}, "b")
}

type blindToFormat1 struct{ kv.Backend }

func (b blindToFormat1) Get(ctx context.Context, key string, fields ...string) ([][]byte, error) {
	if strings.HasPrefix(key, format1Prefix) {
		return nil, errors.New("it read " + key)
	}
	return b.Backend.Get(ctx, key, fields...)
}
