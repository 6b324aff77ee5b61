package keys

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestAThreadMovesOnlyToANewKey(t *testing.T) {
	before, after, shares := NewPool([]string{"a", "b", "c"}), NewPool([]string{"new", "c", "a", "b"}), map[string]int{}
	for i := range 400 {
		was, is := before.For(fmt.Sprint(i), "")[0], after.For(fmt.Sprint(i), "")[0]
		if shares[is.Secret]++; is.Secret != was.Secret && is.Secret != "new" {
			t.Fatalf("thread %d went from %s to %s", i, was.Secret, is.Secret)
		}
		if marked := after.For(fmt.Sprint(i), was.Mark)[0]; marked.Secret != was.Secret {
			t.Fatalf("thread %d left the key of its reasoning", i)
		}
	}
	for _, key := range after {
		if shares[key.Secret] < 70 {
			t.Errorf("the shares are %v", shares)
		}
	}
}

func TestHowLongAKeyRests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for delay, want := range map[time.Duration]time.Duration{0: time.Minute, 7 * time.Second: 7 * time.Second, 99 * time.Hour: time.Hour} {
			pool := NewPool([]string{"a"})
			pool[0].Rest("m", &failure.Upstream{Delay: delay})
			time.Sleep(want - time.Second)
			rests := pool.FirstAwake("m") == nil && pool.FirstAwake("other") != nil
			if time.Sleep(time.Second); !rests || pool.FirstAwake("m") == nil {
				t.Errorf("a delay of %v gave no rest of %v for one model", delay, want)
			}
		}
	})
}

func tokensOf(t *testing.T, c Command) *Tokens {
	var runs sync.WaitGroup
	t.Cleanup(runs.Wait)
	return &Tokens{Command: c, OnToken: func(string) {}, Start: func(run func(context.Context)) { runs.Go(func() { run(t.Context()) }) }}
}

func TestManyTurnsShareOneRun(t *testing.T) {
	dir := t.TempDir()
	tokens := tokensOf(t, Command{Args: []string{"sh", "-c", `printf x >>runs; printf 'token\r\n'`}, Dir: dir})
	wantRuns := func(want string, before func()) {
		t.Helper()
		var turns sync.WaitGroup
		for range 20 {
			turns.Go(func() {
				before()
				if token, err := tokens.Get(t.Context()); err != nil || token.Secret != "token" {
					t.Errorf("got %v, %v", token, err)
				}
			})
		}
		turns.Wait()
		runs, err := os.ReadFile(filepath.Clean(filepath.Join(dir, "runs")))
		if testkit.Must(t, err); string(runs) != want {
			t.Errorf("the runs are %q, want %q", runs, want)
		}
	}
	wantRuns("x", func() {})
	refused := tokens.latest
	tokens.Lifetime = time.Hour
	wantRuns("xx", func() { tokens.Discard(refused) })
	if left := time.Until(tokens.latest.expires); left < 59*time.Minute {
		t.Errorf("the token lives for %v", left)
	}
	tokens.latest.expires = time.Now().Add(-time.Second)
	wantRuns("xxx", func() {})
}

func TestAFailedCommandIsExplainedAndNotQuoted(t *testing.T) {
	for want, c := range map[string]Command{
		"exit status 3":     {Args: []string{"sh", "-c", "echo SECRET; echo SECRET >&2; exit 3"}},
		"printed nothing":   {Args: []string{"true"}},
		"more than a token": {Args: []string{"echo", "Bearer SECRET"}},
		"bytes":             {Args: []string{"yes", "SECRET"}},
		"not found":         {Args: []string{"echo SECRET"}},
		"did not end":       {Args: []string{"sleep", "60"}, Timeout: 10 * time.Millisecond},
	} {
		if _, err := tokensOf(t, c).Get(t.Context()); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: got %v", c.Args, err)
		}
	}
}
