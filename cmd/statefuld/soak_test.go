package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

var (
	soakTurns = flag.Int64("soak-turns", 1200, "completed turns in TestSoak")
	soakSeed  = flag.Uint64("soak-seed", 1, "seed of the clients' choices, and of the order of faults")
)

// A soak runs clients that branch and reconnect across two replicas, while those
// and Redis are killed. Each user message holds a digest of all that must come
// before it, so the upstream can check every context by itself.
type soak struct {
	t        *testing.T
	replicas [2]*server
	deadline time.Time

	completed, checked atomic.Int64
	mu                 sync.Mutex
	failures           map[string]int
	stored             []string
}

type link struct {
	id, digest string
	depth      int
	stored     bool
}

func digest(before, line string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(before+line)))
}

func TestSoak(t *testing.T) {
	t.Parallel()
	up, redis := testkit.NewUpstream(t), testkit.NewRedis(t)
	s := &soak{t: t, failures: map[string]int{}, deadline: time.Now().Add(2*time.Minute + time.Duration(*soakTurns)*10*time.Millisecond)}
	up.Always(s.checkContext)
	for i := range s.replicas {
		s.replicas[i] = startServer(t, "--upstream", up.URL, "--store", redis.URL, "--cache-size", "256KiB")
	}
	var clients sync.WaitGroup
	for n := range uint64(8) {
		clients.Go(func() { s.runClient(rand.New(rand.NewPCG(*soakSeed, n))) })
	}
	kills := s.injectFaults(redis.Process, s.replicas[0].Process, s.replicas[1].Process)
	clients.Wait()

	reader := s.replicas[0].client("k")
	testkit.Eventually(t, "the store is back", func() bool { return reader.Do(http.MethodGet, "/readyz", "").Status == http.StatusOK })
	for _, id := range s.stored {
		if reply := reader.Do(http.MethodGet, "/responses/"+id+"/input_items?limit=1", ""); reply.Status != http.StatusOK {
			t.Fatalf("%s was reported stored: %d %s", id, reply.Status, reply.Body)
		}
	}
	t.Logf("%d turns completed, %d contexts checked, %d stored responses read back, %d kills; clear failures: %v",
		s.completed.Load(), s.checked.Load(), len(s.stored), kills, s.failures)
	if s.completed.Load() < *soakTurns || len(s.failures) == 0 {
		t.Error("it did not reach its turns, or no fault was felt")
	}
}

func (s *soak) running() bool {
	return s.completed.Load() < *soakTurns && time.Now().Before(s.deadline) && !s.t.Failed()
}

// injectFaults kills each process in turn, in an order that changes from round to round.
func (s *soak) injectFaults(processes ...*testkit.Process) (kills int) {
	const turnsBetween = 150
	random := rand.New(rand.NewPCG(*soakSeed, 1<<32))
	for {
		for _, i := range random.Perm(len(processes)) {
			for next := s.completed.Load() + turnsBetween; s.completed.Load() < next; time.Sleep(time.Millisecond) {
				if !s.running() {
					return kills
				}
			}
			processes[i].Kill()
			time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
			processes[i].Start()
			kills++
		}
	}
}

func (s *soak) checkContext(w http.ResponseWriter, r testkit.Request) {
	before := ""
	for _, line := range testkit.Transcript(r.Body.Get("input")) {
		if strings.HasPrefix(line, "user: ") && !strings.HasPrefix(line, "user: "+before+"/") {
			s.t.Errorf("a wrong context at %q: %s", line, r.Body)
		}
		before = digest(before, line)
	}
	s.checked.Add(1)
	testkit.Say(before)(w, r)
}

func (s *soak) runClient(random *rand.Rand) {
	const recent, deepest = 20, 40
	clients := [2]*testkit.Client{s.replicas[0].client("k"), s.replicas[1].client("k")}
	c, links := clients[0], []link{{}}
	for s.running() {
		parent := links[len(links)-1]
		switch n := random.IntN(20); {
		case n < 3:
			parent = links[random.IntN(len(links))]
		case n < 5:
			c.Close()
		case n < 8:
			c = clients[random.IntN(2)]
		}
		if parent.depth == deepest {
			parent = link{}
		}
		child, ok := s.turn(c, parent, random.IntN(3) == 0, fmt.Sprint(parent.digest, "/", random.Uint64()))
		if links = append(links[max(0, len(links)-recent):], child); !ok {
			links[len(links)-1] = links[random.IntN(len(links))]
			time.Sleep(10 * time.Millisecond)
		}
	}
}

func (s *soak) turn(c *testkit.Client, parent link, store bool, text string) (link, bool) {
	turn := c.Ask(`"store":%v,"previous_response_id":%q,"input":%q`, store, parent.id, text)
	s.mu.Lock()
	defer s.mu.Unlock()
	if turn.Status() == wire.Completed {
		asked := digest(parent.digest, "user: "+text)
		if err := turn.Check(false); err != nil || turn.Text() != asked {
			s.t.Errorf("the answer is not for this context (%v): %s", err, turn)
		}
		if s.completed.Add(1); store {
			s.stored = append(s.stored, turn.ID())
		}
		return link{turn.ID(), digest(asked, "assistant: "+asked), parent.depth + 1, store}, true
	}
	switch code := turn.Code(); {
	case turn.Status() == "":
		c.Close()
		s.failures["connection lost"]++
	case code == "store_unavailable" || code == wire.CodeParentNotFound && !parent.stored:
		s.failures[code]++
	default:
		s.t.Errorf("on %+v: %s", parent, turn.Last())
	}
	return link{}, false
}
