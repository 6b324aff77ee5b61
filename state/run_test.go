package state

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// A tappedBackend counts calls, and lets a test step in before each change.
type tappedBackend struct {
	kv.Backend
	calls  atomic.Int64
	before atomic.Pointer[func(key string, c kv.Change) error]
}

func (b *tappedBackend) Get(ctx context.Context, key string, fields ...string) ([][]byte, error) {
	b.calls.Add(1)
	return b.Backend.Get(ctx, key, fields...)
}

func (b *tappedBackend) Apply(ctx context.Context, key string, c kv.Change) error {
	b.calls.Add(1)
	if before := b.before.Load(); before != nil {
		if err := (*before)(key, c); err != nil {
			return err
		}
	}
	return b.Backend.Apply(ctx, key, c)
}

func (b *tappedBackend) beforeChange(do func(key string, c kv.Change) error) { b.before.Store(&do) }

func tapStore(s *Store) (*Store, *tappedBackend) {
	tap := &tappedBackend{Backend: s.backend}
	return &Store{opts: s.opts, backend: tap, shared: s.shared, cache: newCache(s.opts.CacheSize), process: newProcess()}, tap
}

// tapped returns a process of its own on the same data. It receives no wake-ups.
func (r *rig) tapped() (*rig, *tappedBackend) {
	s, tap := tapStore(r.Store)
	return &rig{r.T, s, r.url, r.tenant}, tap
}

func (r *rig) followed(id string) (log string, err error) {
	var seen []string
	_, err = r.Follow(r.Context(), r.tenant, id, func(entries [][]byte) error {
		for _, entry := range entries {
			seen = append(seen, string(entry))
		}
		return nil
	})
	return strings.Join(seen, " "), err
}

func (r *rig) wantLog(id, want string) {
	r.Helper()
	if log, err := r.followed(id); log != want || err != nil {
		r.Fatalf("the log is %q (%v), want %q", log, err, want)
	}
}

func (r *rig) wantStatus(id string, want Status) {
	r.Helper()
	if status := r.status(id); status != want {
		r.Fatalf("the status is %q, want %q", status, want)
	}
}

// logNow logs an entry, and writes it to the store.
func (r *rig) logNow(d *Draft, entry string) {
	r.Helper()
	testkit.Must(r, d.Log(r.Context(), [][]byte{[]byte(entry)}))
	testkit.Must(r, outlast(r.Context(), time.Now().Add(testkit.Patience), func() error { return d.run.flush(r.Context(), false) }))
}

func TestCancelAtEachStepOfARunsEnd(t *testing.T) {
	t.Parallel()
	other := open(t, testkit.NewRedis(t).URL, Options{})
	outcomes := map[Status]int{}
	for step := range int64(7) {
		r, tap := other.tapped()
		conversation := r.newConversation("seed")
		d, _ := r.start(Turn{Conversation: conversation})
		var changes atomic.Int64
		tap.beforeChange(func(string, kv.Change) error {
			if changes.Add(1) == step+1 {
				ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
				defer cancel()
				_ = other.Cancel(ctx, r.tenant, d.ID()) // It waits in vain if the run is being added.
				if entries, _, _ := other.ConversationPage(t.Context(), r.tenant, conversation, Page{}); other.status(d.ID()) == Finished && len(entries) != 3 {
					t.Errorf("at step %d it is finished, but not in its conversation", step)
				}
			}
			return nil
		})
		err := d.Commit(t.Context(), exchange("b"))
		d.Close()
		status := other.status(d.ID())
		outcomes[status]++
		if status == Cancelled {
			r.wantErr(ErrEnded, err)
			other.wantContext(Turn{Conversation: conversation}, "seed")
		} else {
			testkit.Must(t, err)
			other.wantContext(Turn{Conversation: conversation}, "seed b B")
		}
	}
	if len(outcomes) != 2 || outcomes[Cancelled] == 0 || outcomes[Finished] == 0 {
		t.Errorf("the outcomes are %v", outcomes)
	}
}

func TestRunFailsIfItsConversationIsGone(t *testing.T) {
	r := open(t, "memory", Options{})
	conversation := r.newConversation()
	d, _ := r.start(Turn{Conversation: conversation})
	testkit.Must(t, r.DeleteConversation(t.Context(), r.tenant, conversation))
	r.wantErr(ErrNotFound, d.Commit(t.Context(), exchange("b")))
	r.wantStatus(d.ID(), Running)
	testkit.Must(t, d.Fail(t.Context(), []byte(`{}`)))
	r.wantStatus(d.ID(), Failed)
}

func TestRunOutlivesAnOutage(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t)
	r := open(t, redis.URL, Options{})
	other, conversation := r.replica(), r.newConversation()
	running, _ := r.start(Turn{Conversation: conversation})
	ending, _ := r.start(Turn{})
	failing, _ := r.start(Turn{})
	ends := make(chan error)
	go func() {
		_, err := other.followed(ending.ID())
		ends <- err
	}()

	redis.Kill()
	go func() { ends <- ending.Commit(t.Context(), exchange("b")) }()
	go func() { ends <- failing.Fail(t.Context(), []byte(`{}`)) }()
	time.Sleep(leaseLife + leaseLife/10)
	redis.Start()
	testkit.Must(t, errors.Join(<-ends, <-ends, <-ends))
	other.wantStatus(ending.ID(), Finished)
	other.wantStatus(failing.ID(), Failed)
	other.wantStatus(running.ID(), Running)
	testkit.Eventually(t, "the lock is retaken", func() bool { return redis.CLI("exists", running.conversation.lease.key) == "1" })
	other.wantBegin(ErrLocked, Turn{Conversation: conversation})
	testkit.Must(t, running.Commit(t.Context(), exchange("b")))
	other.wantContext(Turn{Conversation: conversation}, "b B")
}

func TestPollWaitsForALapsedLease(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t)
	r := open(t, redis.URL, Options{})
	other := r.replica()
	d, _ := r.start(Turn{})
	for range 3 {
		redis.CLI("del", leaseKey(d.run.key, d.id.Node))
		other.wantStatus(d.ID(), Running)
	}
}

func TestRunsEndIsRetriedWithinABound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, tap := open(t, "memory", Options{}).tapped()
		d, _ := r.start(Turn{})
		tap.beforeChange(func(string, kv.Change) error { return errors.New("away") })
		began := time.Now()
		r.wantErr(ErrUnavailable, d.Commit(t.Context(), exchange("b")))
		if waited := time.Since(began); waited < longestOutage || waited > longestOutage+retryInterval {
			t.Errorf("it tried for %v", waited)
		}
		d.Close()
		tap.before.Store(nil)
		r.wantStatus(d.ID(), Lost)
	})
}

func TestRunRepairsLostWrites(t *testing.T) {
	t.Parallel()
	for _, lost := range []string{"head", "log"} {
		redis := testkit.NewRedis(t)
		r := open(t, redis.URL, Options{})
		parent := r.turn(Turn{}, "a")
		crashBack := redis.Checkpoint()
		d, _ := r.start(Turn{Parent: parent})
		r.logNow(d, "1")
		if lost == "log" {
			crashBack = redis.Checkpoint()
		}
		r.logNow(d, "2")
		crashBack()
		testkit.Must(t, d.Commit(t.Context(), exchange("b")))
		other := r.replica()
		other.wantLog(d.ID(), "0 1 2")
		other.wantContext(Turn{Parent: d.ID()}, "a A b B")
	}
}

func TestLogThatMemoryCannotRepairIsNotWhole(t *testing.T) {
	r := open(t, "memory", Options{})
	r.process.logBytes.Add(maxKeptLogs) // as if other runs had taken all the room
	whole, _ := r.start(Turn{})
	cut, _ := r.start(Turn{})
	for _, entry := range []string{"1", "2"} {
		r.logNow(whole, entry)
		r.logNow(cut, entry)
		testkit.Must(t, r.apply(t.Context(), cut.run.log.key, kv.Change{Delete: []string{"1"}}))
	}
	testkit.Must(t, errors.Join(whole.Commit(t.Context(), exchange("b")), cut.Commit(t.Context(), exchange("b"))))
	for range 2 { // first as the owner's follower, and then from the store
		r.wantLog(whole.ID(), "0 1 2")
		_, err := r.followed(cut.ID())
		r.wantErr(errLogCut, err)
		whole.Close()
		cut.Close()
	}
	if held := r.process.logBytes.Load() - maxKeptLogs; held != 0 {
		t.Errorf("%d bytes are still counted", held)
	}
}

func TestDeletedRunIsNotRestored(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t)
	other := open(t, redis.URL, Options{})
	for _, cutOff := range []bool{false, true} {
		r, tap := other.tapped()
		d, running := r.start(Turn{})
		if cutOff {
			tap.beforeChange(func(string, kv.Change) error { return errors.New("away") })
			redis.CLI("del", leaseKey(d.run.key, d.id.Node))
		}
		d.run.checking.Lock() // The owner must not see the steps of the deletion.
		err := other.Delete(t.Context(), r.tenant, d.ID())
		tap.before.Store(nil)
		d.run.checking.Unlock()
		testkit.Must(t, err)
		r.wantErr(ErrEnded, d.Commit(t.Context(), exchange("b")))
		r.wantErr(ErrEnded, context.Cause(running))
		d.Close()
		if left := redis.CLI("exists", d.run.key, d.run.log.key); left != "0" {
			t.Errorf("%s keys are left (cut off: %v)", left, cutOff)
		}
	}
}

func TestCancelReachesABusyReplica(t *testing.T) {
	t.Parallel()
	r := open(t, testkit.NewRedis(t).URL, Options{})
	r.process.running.Add(1 << 20) // so many that it would not look by itself for hours
	d, running := r.start(Turn{})
	testkit.Must(t, r.replica().Cancel(t.Context(), r.tenant, d.ID()))
	testkit.Eventually(t, "the run stops", func() bool { return running.Err() != nil })
}

// BenchmarkThousandRuns reports the store calls of runs that each log a word every 500 ms.
func BenchmarkThousandRuns(b *testing.B) {
	defer func(usual time.Duration) { leaseLife = usual }(leaseLife)
	leaseLife = 10 * time.Second
	for name, url := range map[string]string{"file": filepath.Join(b.TempDir(), "state.db"), "redis": testkit.NewRedis(b).URL} {
		b.Run(name, func(b *testing.B) {
			opened, err := Open(b.Context(), url, Options{})
			testkit.Must(b, err)
			defer opened.Close()
			s, tap := tapStore(opened)
			drafts := make([]*Draft, 1000)
			for i := range drafts {
				drafts[i], err = s.Begin(b.Context(), Turn{})
				testkit.Must(b, err)
				defer drafts[i].Close()
				_, err = drafts[i].Start(b.Context(), exchange(fmt.Sprint("q", i)), [][]byte{[]byte("0")})
				testkit.Must(b, err)
			}
			tap.calls.Store(0)
			for b.Loop() {
				for _, d := range drafts {
					testkit.Must(b, d.Log(b.Context(), [][]byte{[]byte("word")}))
				}
				time.Sleep(500 * time.Millisecond)
			}
			b.ReportMetric(float64(tap.calls.Load())/b.Elapsed().Seconds(), "calls/s")
		})
	}
}

func TestStoppedRunCannotFinishAfterTheStoreForgetsWhy(t *testing.T) {
	r := open(t, "memory", Options{})
	d, running := r.start(Turn{})
	testkit.Must(t, r.Cancel(t.Context(), r.tenant, d.ID()))
	<-running.Done()
	started := d.run.started
	testkit.Must(t, r.apply(t.Context(), started.key, kv.Change{Set: []kv.Pair{{Field: started.field(), Value: started.stored}}}))
	testkit.Must(t, d.Log(t.Context(), [][]byte{[]byte("too late for the log")}))
	r.wantErr(ErrEnded, d.Commit(t.Context(), exchange("b")))
}

func TestLogThatVanishesUnderAFollowerIsNotWhole(t *testing.T) {
	r := open(t, "memory", Options{})
	d, _ := r.start(Turn{})
	for range 20 { // This is more than a follower reads at once.
		r.logNow(d, "x")
	}
	testkit.Must(t, d.Commit(t.Context(), exchange("b")))
	d.Close()
	_, err := r.Follow(t.Context(), r.tenant, d.ID(), func([][]byte) error {
		return r.apply(t.Context(), d.run.log.key, kv.Change{Drop: true})
	})
	r.wantErr(errLogCut, err)
}

func TestOwnersFollowerGetsNoEndThatTheStoreForgot(t *testing.T) {
	r := open(t, "memory", Options{})
	d, running := r.start(Turn{})
	testkit.Must(t, r.Cancel(t.Context(), r.tenant, d.ID()))
	<-running.Done()
	started := d.run.started
	testkit.Must(t, r.apply(t.Context(), started.key, kv.Change{Set: []kv.Pair{{Field: started.field(), Value: started.stored}}}))
	_, err := r.followed(d.ID())
	r.wantErr(errEndNotStored, err)
}
