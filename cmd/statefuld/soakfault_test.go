package main

import (
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

// A moment orders events. It comes from a counter, so no check depends on the machine's speed.
type moment = int64

const never moment = math.MaxInt64

// An interval is the time from a request to its reply.
type interval struct{ start, end moment }

// A lossWindow is a time whose writes Redis was made to forget, at a crash within it.
type lossWindow struct {
	interval
	crash moment
}

// A timeline hands out moments, and knows when writes were lost on purpose.
type timeline struct {
	clock     atomic.Int64
	windowsMu sync.Mutex
	windows   []lossWindow
}

func (l *timeline) now() moment { return l.clock.Add(1) }

func (l *timeline) since(start moment) interval { return interval{start, l.now()} }

// mayBeLost reports whether what was written or seen during an interval may have been lost by a later moment.
func (l *timeline) mayBeLost(s interval, by moment) bool {
	l.windowsMu.Lock()
	defer l.windowsMu.Unlock()
	return slices.ContainsFunc(l.windows, func(w lossWindow) bool { return s.start < w.end && w.start < s.end && w.crash <= by })
}

// stillHolds reports whether a request must find what an earlier one wrote or saw.
func (l *timeline) stillHolds(earlier, request interval) bool {
	return earlier.end < request.start && !l.mayBeLost(earlier, request.end)
}

// beginWindow notes that the writes from now on will be lost.
func (l *timeline) beginWindow() {
	l.windowsMu.Lock()
	defer l.windowsMu.Unlock()
	l.windows = append(l.windows, lossWindow{interval{l.now(), never}, never})
}

// endWindow notes the crash that loses them, before it happens and again after,
// because users check their replies in the meantime.
func (l *timeline) endWindow(crash func()) {
	l.windowsMu.Lock()
	window := &l.windows[len(l.windows)-1]
	window.crash = l.now()
	l.windowsMu.Unlock()
	crash()
	l.windowsMu.Lock()
	window.end = l.now()
	l.windowsMu.Unlock()
}

// awaitTurns paces the faults by work done, so that a slow machine sees as many for each turn as a fast one.
func (s *soak) awaitTurns(n int64) {
	for goal := s.completed.Load() + n; s.completed.Load() < goal && s.running(); {
		time.Sleep(time.Millisecond)
	}
}

func (s *soak) awaitReady() {
	for _, replica := range s.replicas {
		c := replica.client("k")
		testkit.Eventually(s.t, "the store is back", func() bool { return c.Do(http.MethodGet, "/readyz", "").Status == http.StatusOK })
		c.HTTP.CloseIdleConnections()
	}
}

// crashProcesses goes through every kind of crash, in a new order each round, until the soak has its turns.
func (s *soak) crashProcesses() {
	const turnsBetween, turnsLost = 100, 30
	random := rand.New(rand.NewPCG(*soakSeed, 1<<32))
	kill := func(p *testkit.Process) func() {
		return func() {
			p.Kill()
			time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
			p.Start()
			s.count("faults: kills")
		}
	}
	loseWrites := func() {
		s.beginWindow()
		crashBack := s.redis.Checkpoint()
		s.awaitTurns(1 + random.Int64N(turnsLost))
		s.endWindow(crashBack)
		s.count("faults: crashes that lost writes")
	}
	killReplica := func(i int) func() { return func() { kill(s.replicas[i].Process)() } } // An upgrade replaces the process.
	faults := []func(){kill(s.redis.Process), killReplica(0), killReplica(1), loseWrites, loseWrites}
	for s.running() && s.completed.Load() < *soakTurns {
		for _, i := range random.Perm(len(faults)) {
			s.awaitTurns(turnsBetween)
			s.upgradeIfDue()
			faults[i]()
			s.awaitReady()
		}
	}
}

// loseReplies keeps losing replies to scripts, which do all of the writing. Each
// connection is cut a little later, so that other writes come before the retry.
func (s *soak) loseReplies() {
	for s.running() {
		s.relay.LoseReply(testkit.Command.IsScript, func() {
			time.Sleep(10 * time.Millisecond)
			s.count("faults: lost replies")
		})
		s.awaitTurns(5)
	}
	s.relay.LoseReply(func(testkit.Command) bool { return false }, nil)
}
