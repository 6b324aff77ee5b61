// Package driver tests statefuld's features in combination. From a seed it builds real servers in front
// of mock providers, plays random turns through them, and has an oracle judge each turn from outside.
//
// What is mixed is listed in tables, so a new feature is a new row: models_test.go has the models,
// styles_test.go the clients, transports_test.go their transports, tools_test.go the tools that
// statefuld runs, and faults_test.go what goes wrong.
// relay_test.go cuts the link at random bytes, on top of all that.
// oracle_test.go lists the checks, and sabotage_test.go proves that each of them can fail.
package driver

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the driver's first run")
	runs      = flag.Uint64("runs", 16, "how many seeds the driver runs")
	cutRuns   = flag.Uint64("cut-runs", 4, "how many seeds it runs with random cuts")
)

const turnsInRun = 40

func TestRandomTurns(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			newWorld(t, seed).mustPlay("RandomTurns", seed, func(*turn) {})
		})
	}
}

// TestRandomCuts plays the same turns over a link that is cut again and again.
func TestRandomCuts(t *testing.T) {
	var turns, cutTurns, deltas, up, down atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d turns with %d deltas; %d of the turns were cut, %d times on the way up and %d on the way down",
			turns.Load(), deltas.Load(), cutTurns.Load(), up.Load(), down.Load())
	})
	for seed := *firstSeed; seed < *firstSeed+*cutRuns; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			w := newCutWorld(t, seed)
			w.mustPlay("RandomCuts", seed, func(tn *turn) {
				turns.Add(1)
				cutTurns.Add(min(1, tn.cuts))
				deltas.Add(int64(len(tn.deltas())))
			})
			up.Add(w.relay.up.cuts.Load())
			down.Add(w.relay.down.cuts.Load())
			if w.relay.cuts() == 0 {
				t.Error("the link was never cut")
			}
		})
	}
}

func (w *world) mustPlay(test string, seed uint64, see func(*turn)) {
	if err := w.play(see); err != nil {
		w.t.Fatalf("%v\n\n%s\n\nTo repeat: go test ./internal/testkit/driver -run %s -seed %d -runs 1 -cut-runs 1", err, strings.Join(w.steps, "\n"), test, seed)
	}
}

// play runs turns until the oracle objects to one. tamper may falsify a turn's record before that is judged.
func (w *world) play(tamper func(*turn)) error {
	w.threads = []*thread{w.newThread(), w.newThread()}
	for range turnsInRun {
		if err := w.passTime(); err != nil {
			return err
		}
		th := &w.threads[w.dice.IntN(len(w.threads))]
		tn := w.run((*th).nextRequest())
		w.note("%s", tn)
		tamper(tn)
		if err := w.oracle.judge(tn); err != nil {
			return err
		}
		if !(*th).goOn(tn) {
			*th = w.newThread()
		}
		if tn.isOverBudget() {
			w.grantBudget()
		}
	}
	return nil
}

// dice makes all of a run's choices. Only the goroutine that plays may throw it, or a seed would not repeat.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, rows []T) T { return rows[d.IntN(len(rows))] }
