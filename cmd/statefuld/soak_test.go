package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

var (
	soakTurns  = flag.Int64("soak-turns", 500, "completed turns in TestSoak")
	soakSeed   = flag.Uint64("soak-seed", 1, "seed of the clients' choices, and of the order of faults")
	soakBinary = flag.String("soak-binary", "", "another build of statefuld for TestSoak to run")
)

// A soak runs clients across two replicas while processes are killed, and while
// Redis loses writes and replies. Whatever the clients and the upstream see must
// agree with what was acknowledged.
type soak struct {
	t *testing.T
	timeline
	replicas [2]*server
	redis    *testkit.Redis
	relay    *testkit.Relay

	successors [2]*server   // take the place of the replicas in an upgrade
	upgraded   atomic.Int64 // how many replicas store format 2

	deadline  time.Time
	stopped   atomic.Bool
	completed atomic.Int64 // turns

	mu            sync.Mutex
	counts        map[string]int
	responses     []*response // those that are stored
	runs          []*backgroundRun
	conversations []*conversation
	turns         map[string]conversationTurn // by their input
}

func TestSoak(t *testing.T) {
	t.Parallel()
	s := startSoak(t)
	var workers sync.WaitGroup
	stop := func() {
		s.stopped.Store(true)
		workers.Wait()
	}
	defer stop() // in case a process fails to start again
	for n := range uint64(8) {
		workers.Go(s.newUser(n).work)
	}
	workers.Go(s.loseReplies)
	s.crashProcesses()
	stop()

	s.awaitMigration()
	s.readEverythingBack()
	t.Logf("%7d turns completed", s.completed.Load())
	for _, what := range slices.Sorted(maps.Keys(s.counts)) {
		t.Logf("%7d %s", s.counts[what], what)
	}
	if !t.Failed() && s.completed.Load() < *soakTurns {
		t.Error("it did not reach its turns")
	}
}

func startSoak(t *testing.T) *soak {
	s := &soak{t: t, redis: testkit.NewRedis(t), counts: map[string]int{}, turns: map[string]conversationTurn{}}
	s.deadline = time.Now().Add(3*time.Minute + time.Duration(*soakTurns)*50*time.Millisecond)
	s.relay = testkit.NewRelay(t, s.redis.Addr)
	up := testkit.NewUpstream(t)
	up.Always(s.answer)
	flags := []string{"--upstream", up.URL, "--store", s.relay.URL, "--cache-size", "1MiB"}
	for i := range s.replicas {
		replica := newServer(t, flags...)
		if *soakBinary != "" {
			replica.Process = testkit.NewProcess(t, replica.Addr, append([]string{*soakBinary, "serve", "--listen", replica.Addr}, flags...)...)
		}
		s.successors[i] = replica
		if *soakUpgradeFrom == "" {
			s.upgraded.Add(1)
		} else {
			old := testkit.NewProcess(t, replica.Addr, append([]string{*soakUpgradeFrom, "serve", "--listen", replica.Addr}, flags...)...)
			replica = &server{old, t, replica.URL}
		}
		replica.Start()
		s.replicas[i] = replica
	}
	return s
}

func (s *soak) running() bool {
	return !s.stopped.Load() && time.Now().Before(s.deadline) && !s.t.Failed()
}

func (s *soak) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *soak) count(what string) { s.locked(func() { s.counts[what]++ }) }

// readEverythingBack checks what is left once the faults and the users have stopped.
func (s *soak) readEverythingBack() {
	s.awaitReady()
	u := s.newUser(0)
	for _, run := range s.runs {
		s.untilAnswered(run.id, func() bool { return u.cancel(run) && u.replay(run, testkit.Patience) })
		s.noteCancellation(run)
	}
	for _, r := range s.responses {
		s.untilAnswered(r.id, func() bool { return u.readResponse(r) })
	}
	for _, c := range s.conversations {
		for _, u.client = range u.clients { // each replica has a cache of its own
			s.untilAnswered(c.id, func() bool { return u.list(c) })
		}
		s.locked(func() { // a run that was given up may still reach the upstream
			if err := c.check(&s.timeline); err != nil {
				s.t.Errorf("%s: %v", c.id, err)
			}
		})
	}
}

func (s *soak) untilAnswered(id string, ask func() bool) {
	testkit.Eventually(s.t, "a replica answers for "+id, func() bool { return s.t.Failed() || ask() })
}

// A user makes one request at a time, chosen at random.
type user struct {
	*soak
	random  *rand.Rand
	clients [2]*testkit.Client
	client  *testkit.Client // the one in use
	recent  []*response     // possible parents, the latest last

	upgradedBefore int64 // the soak's count when the user's request began
}

func (s *soak) newUser(n uint64) *user {
	u := &user{soak: s, random: rand.New(rand.NewPCG(*soakSeed, n)), recent: []*response{{}}, upgradedBefore: s.upgraded.Load()}
	for i, replica := range s.replicas {
		u.clients[i] = replica.client("k")
	}
	u.client = u.clients[0]
	return u
}

func (u *user) work() {
	for u.running() {
		u.upgradedBefore = u.upgraded.Load()
		switch n := u.random.IntN(100); {
		case n < 5:
			u.client.Close()
		case n < 20:
			u.client = u.clients[u.random.IntN(len(u.clients))]
		case n < 55:
			u.continueChain()
		case n < 58:
			u.deleteResponse()
		case n < 62:
			u.runInChain()
		default:
			u.useConversation()
		}
	}
}

func (u *user) uniqueText() string { return fmt.Sprintf("%016x", u.random.Uint64()) }

// call makes an HTTP request. The status is 0 unless the whole reply came.
func (u *user) call(method, path, body string) testkit.HTTPReply {
	return u.callWithin(testkit.Patience, method, path, body)
}

func (u *user) callWithin(limit time.Duration, method, path, body string) testkit.HTTPReply {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, method, u.client.URL+path, strings.NewReader(body)) // the URL is our own
	request.Header = u.client.Header
	reply, err := u.client.HTTP.Do(request)
	if err != nil {
		return testkit.HTTPReply{}
	}
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	if err != nil {
		return testkit.HTTPReply{}
	}
	return testkit.HTTPReply{Status: reply.StatusCode, Body: content}
}

// failedClearly reports whether a request failed in a way that the faults excuse,
// and if so waits a moment, as a client would.
func (u *user) failedClearly(connectionLost bool, code string) bool {
	switch {
	case connectionLost:
		u.count("failed: connection lost")
	case code == "store_unavailable" || code == "conversation_locked":
		u.count("failed: " + code)
	default:
		return false
	}
	time.Sleep(10 * time.Millisecond)
	return true
}

func (u *user) callFailed(reply testkit.HTTPReply) bool {
	// A run that has failed is an answer, although it too has an error.
	return reply.Status != http.StatusOK && u.failedClearly(reply.Status == 0, reply.Body.Get("error", "code").Str())
}

func (u *user) turnFailed(turn testkit.Turn) bool {
	if turn.Status() == "" {
		u.client.Close()
	}
	return u.failedClearly(turn.Status() == "", turn.Code())
}
